package dev.layerscope.model;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.Limitations;
import dev.layerscope.pipeline.LoweringOptions;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import java.util.List;
import java.util.Optional;

/** A model with a recipe. Without {@code calibration}, the model's own samples calibrate it. */
public record QuantizedModel(
    ModelExport export, Recipe recipe, Optional<SampleSource> calibration) {
  public Session session() {
    return export.session();
  }

  /**
   * Runs the quick checks. A target that runs the user's code gets workers and a cache of its own.
   */
  public QuantizedModel checkedFor(Target target) {
    Limitations.check(recipe, target);
    session().installation().sdk().check(target);
    var options = new LoweringOptions(target);
    return options.hasUsersCode()
        ? new QuantizedModel(export.calling(options.usersPasses()), recipe, calibration)
        : this;
  }

  public Plan plan(Target target, Job job) {
    session().sdkCheck().requireKnown(target);
    ExportedModel model = export.resolve(job);
    return new Plan(
        model, model.quantized() ? forLowering() : recipe, calibrationSamples(job), target);
  }

  /** For a model that is quantized already. Its bits only say that the program is not in fp16. */
  private Recipe forLowering() {
    return RecipeValues.of(recipe.options())
        .only(option -> option.scope() == RecipeOption.Scope.LOWERING)
        .with(Precision.A8W8)
        .as(Recipe.class);
  }

  public List<Sample> calibrationSamples(Job job) {
    return calibration
        .map(given -> export.fit(given, job))
        .orElseGet(() -> withSamples(job).calibration());
  }

  private ExportedModel withSamples(Job job) {
    return export.floatModel().orElse(export).resolve(job);
  }

  /** The model's evaluation samples, or else those of calibration. */
  public SampleSource samples() {
    return SampleSource.ofStored("the model", this::defaultSamples);
  }

  private List<Sample> defaultSamples(Job job) {
    List<Sample> evaluation = withSamples(job).evaluation();
    return evaluation.isEmpty() ? calibrationSamples(job) : evaluation;
  }

  /** The samples of a comparison, whose graph has the shapes of the export. */
  public List<Sample> fullShapeSamples(SampleSource samples, Job job) {
    List<Sample> stored = export.fit(samples, job);
    Input.requireFullShapes(export.resolve(job).inputs(), stored, 0);
    return stored;
  }

  public QuantizedModel with(Recipe other) {
    return new QuantizedModel(export, other, calibration);
  }

  public QuantizedModel uncached() {
    return new QuantizedModel(export.uncached(), recipe, calibration);
  }

  @Override
  public String toString() {
    return export + ".quantize(" + recipe + calibration.map(given -> ", " + given).orElse("") + ")";
  }
}
