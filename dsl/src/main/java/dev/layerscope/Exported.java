package dev.layerscope;

import com.google.common.base.Joiner;
import com.google.common.base.Suppliers;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Stage;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Contexts;
import dev.layerscope.toolchain.Demands;
import dev.layerscope.toolchain.ExportedModel;
import dev.layerscope.toolchain.Source;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A model as a graph of ATen operators. */
public final class Exported {
  private final Supplier<Workbench> workbench;
  private final Source source;
  private final List<DynamicAxis> dynamic;
  private volatile @Nullable ExportedModel result;

  Exported(Supplier<Workbench> workbench, Source source, List<DynamicAxis> dynamic) {
    this.workbench = workbench;
    this.dynamic = dynamic;
    this.source = source;
  }

  /** Quantizes, calibrating on the model's own samples. */
  public Quantized quantize(Recipe recipe) {
    return new Quantized(under(recipe), recipe, null);
  }

  /** Quantizes, calibrating on the given samples. */
  public Quantized quantize(Recipe recipe, Samples calibration) {
    return new Quantized(under(recipe), recipe, calibration);
  }

  /**
   * Nothing tells what the user's code reads, so what it makes is kept for that one recipe alone.
   */
  private Exported under(Recipe recipe) {
    return Demands.functions(recipe).stream().map(Demands::located).toList().isEmpty()
        ? this
        : uncached();
  }

  /** Every intermediate of the first sample at PYTORCH, EXPORTED or EDGE. */
  public Capture capture(Stage stage) {
    return capture(stage, Samples.ofStored("the model", job -> resolve(job).calibration()));
  }

  /** As {@link #capture(Stage)}, for the first of the given samples. */
  public Capture capture(Stage stage, Samples samples) {
    return Workbench.withJob(job -> Stages.capture(this, stage, samples, job));
  }

  /**
   * A context binary for HTP from Qualcomm's own converter, with no part of ExecuTorch. It needs
   * the full SDK and the NDK. If {@code quantized}, the converter calibrates on the model's
   * samples.
   */
  public ContextBinary generateContext(Soc soc, boolean quantized) {
    Contexts contexts = workbench().contexts();
    contexts.requireGenerators();
    return Workbench.withJob(
        job -> {
          ExportedModel model = resolve(job);
          if (!model.isOneCall()) {
            throw new LayerscopeException(
                "Qualcomm's converter takes no state and no steps. Lower the model, and take program.contexts().");
          }
          return new ContextBinary(
              workbench(),
              job.stage(
                  "convert",
                  () -> contexts.generate(model, quantized ? model.calibration() : List.of())),
              soc);
        });
  }

  Source source() {
    return source;
  }

  Exported uncached() {
    return new Exported(Suppliers.memoize(() -> workbench().uncached()), source, dynamic);
  }

  Workbench workbench() {
    return workbench.get();
  }

  String name() {
    return source.toString();
  }

  ExportedModel resolve(Job job) {
    ExportedModel model = result;
    // Users may empty the cache, or change the tools, under a running kernel.
    if (model == null || !model.isStored() || !workbench().toolchain().hasToolsOf(model)) {
      job.about(workbench().pace(name(), 0));
      model = job.stage("export", () -> workbench().toolchain().export(source, dynamic));
      result = model;
    }
    job.about(workbench().pace(name(), model.megabytes()));
    return model;
  }

  @Override
  public String toString() {
    return "model(\"" + source + "\").export(" + Joiner.on(", ").join(dynamic) + ")";
  }
}
