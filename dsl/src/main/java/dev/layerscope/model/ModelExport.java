package dev.layerscope.model;

import com.google.common.base.Joiner;
import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.CellFiles;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.UsersCode;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A model that is exported when it is first needed, and again only if that export is lost. */
public final class ModelExport {
  private final Supplier<Session> shared;
  private final Supplier<Session> own;
  private final ModelSource source;
  private final List<DynamicAxis> dynamic;
  private final Optional<ModelExport> floatModel;
  private final ReentrantLock exporting = new ReentrantLock();
  private volatile @Nullable ExportedModel result;

  public ModelExport(Supplier<Session> session, ModelSource source, List<DynamicAxis> dynamic) {
    this(session, source, dynamic, Optional.empty());
  }

  /** {@code floatModel} is what the source was quantized from, if it is quantized already. */
  public ModelExport(
      Supplier<Session> session,
      ModelSource source,
      List<DynamicAxis> dynamic,
      Optional<ModelExport> floatModel) {
    this.floatModel = floatModel;
    this.source = source;
    this.dynamic = dynamic;
    shared = session;
    own = Suppliers.memoize(() -> session.get().after(this::code));
  }

  /** It is asked for whenever a worker is to do anything for this model. */
  private Optional<UsersCode> code() {
    CellFiles.checkUpToDate(source.file());
    return Optional.ofNullable(result).flatMap(ExportedModel::code);
  }

  /** Without {@code calibration}, the model's own samples calibrate it. */
  public QuantizedModel quantize(Recipe recipe, Optional<SampleSource> calibration) {
    List<String> functions = RecipeValues.of(recipe.options()).functions();
    return new QuantizedModel(functions.isEmpty() ? this : calling(functions), recipe, calibration);
  }

  /**
   * This model, for stages that call the user's {@code file.py:name}. What that code does cannot be
   * in a key, so they get workers of their own and a private, temporary cache.
   */
  ModelExport calling(List<String> functions) {
    // This also fails early if a file is missing.
    var code = UsersCode.importing(Lists.transform(functions, Io::existingFunction));
    return new ModelExport(
        Suppliers.memoize(() -> shared.get().uncached().after(() -> Optional.of(code))),
        source,
        dynamic,
        floatModel);
  }

  public ModelExport uncached() {
    return new ModelExport(
        Suppliers.memoize(() -> shared.get().uncached()), source, dynamic, floatModel);
  }

  public ModelSource source() {
    return source;
  }

  public Optional<ModelExport> floatModel() {
    return floatModel;
  }

  public Session session() {
    return own.get();
  }

  public String name() {
    return source.toString();
  }

  public ExportedModel resolve(Job job) {
    CellFiles.checkUpToDate(source.file());
    ExportedModel model = exportOnce(job);
    if (floatModel.isPresent() && !model.quantized()) {
      throw new LayerscopeException(
          "%s is not quantized, so it needs no float model. Leave that out.".formatted(name()));
    }
    job.about(session().pace(name(), model.megabytes()));
    return model;
  }

  /** Of several threads, one exports and the others wait. */
  private ExportedModel exportOnce(Job job) {
    Cancellation.lock(exporting);
    try {
      ExportedModel model = result;
      // Users may empty the cache, or change the tools, under a running kernel.
      if (model == null || !model.isStored() || !session().toolchain().hasToolsOf(model)) {
        job.about(session().pace(name(), 0));
        model = job.stage("export", () -> session().toolchain().export(source, dynamic));
        result = model;
      }
      return model;
    } finally {
      exporting.unlock();
    }
  }

  /** Reads samples, and fits them to this model's inputs. */
  public List<Sample> fit(SampleSource samples, Job job) {
    return samples.resolve(session().cache(), resolve(job).inputs(), job);
  }

  @Override
  public String toString() {
    return source.expression() + ".export(" + Joiner.on(", ").join(dynamic) + ")";
  }
}
