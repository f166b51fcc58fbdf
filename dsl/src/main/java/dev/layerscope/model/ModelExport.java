package dev.layerscope.model;

import com.google.common.base.Joiner;
import com.google.common.base.Suppliers;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A model that is exported when it is first needed, and again only if that export is lost. */
public final class ModelExport {
  private final Supplier<Session> session;
  private final ModelSource source;
  private final List<DynamicAxis> dynamic;
  private volatile @Nullable ExportedModel result;

  public ModelExport(Supplier<Session> session, ModelSource source, List<DynamicAxis> dynamic) {
    this.session = session;
    this.source = source;
    this.dynamic = dynamic;
  }

  /**
   * Without {@code calibration}, the model's own samples calibrate it. A recipe that calls the
   * user's Python cannot be keyed by its content, so it gets a private, temporary cache.
   */
  public QuantizedModel quantize(Recipe recipe, Optional<SampleSource> calibration) {
    // This also fails early if a file is missing.
    boolean usersCode =
        RecipeValues.of(recipe.options()).withFunctions(Io::existingFunction).hasFunctions();
    return new QuantizedModel(usersCode ? uncached() : this, recipe, calibration);
  }

  public ModelExport uncached() {
    return new ModelExport(Suppliers.memoize(() -> session().uncached()), source, dynamic);
  }

  public ModelSource source() {
    return source;
  }

  public Session session() {
    return session.get();
  }

  public String name() {
    return source.toString();
  }

  public ExportedModel resolve(Job job) {
    ExportedModel model = result;
    // Users may empty the cache, or change the tools, under a running kernel.
    if (model == null || !model.isStored() || !session().toolchain().hasToolsOf(model)) {
      job.about(session().pace(name(), 0));
      model = job.stage("export", () -> session().toolchain().export(source, dynamic));
      result = model;
    }
    job.about(session().pace(name(), model.megabytes()));
    return model;
  }

  /** Reads samples, and fits them to this model's inputs. */
  public List<Sample> fit(SampleSource samples, Job job) {
    return samples.resolve(session().cache(), resolve(job).inputs(), job);
  }

  @Override
  public String toString() {
    return "model(\"" + source + "\").export(" + Joiner.on(", ").join(dynamic) + ")";
  }
}
