package dev.layerscope;

import com.google.common.base.Suppliers;
import dev.layerscope.api.Recipe;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.ExportedModel;
import dev.layerscope.toolchain.Source;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A model as a graph of ATen operators. */
public final class Exported {
  private final Supplier<Workbench> workbench;
  private final Source source;
  private volatile @Nullable ExportedModel result;

  Exported(Supplier<Workbench> workbench, Source source) {
    this.workbench = workbench;
    this.source = source;
  }

  /** Quantizes, calibrating on the model's own samples. */
  public Quantized quantize(Recipe recipe) {
    return new Quantized(this, recipe, null);
  }

  /** Quantizes, calibrating on the given samples. */
  public Quantized quantize(Recipe recipe, Samples calibration) {
    return new Quantized(this, recipe, calibration);
  }

  Exported uncached() {
    return new Exported(Suppliers.memoize(() -> workbench().uncached()), source);
  }

  Workbench workbench() {
    return workbench.get();
  }

  String name() {
    return source.toString();
  }

  ExportedModel resolve(Job job) {
    ExportedModel model = result;
    // Users may empty the cache under a running kernel.
    if (model == null || !model.isStored()) {
      model = job.stage("export", () -> workbench().toolchain().export(source));
      result = model;
    }
    return model;
  }

  @Override
  public String toString() {
    return "model(\"" + source + "\").export()";
  }
}
