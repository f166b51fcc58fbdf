package dev.layerscope;

import com.google.common.collect.Lists;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Demands;
import dev.layerscope.toolchain.Input;
import dev.layerscope.toolchain.Plan;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A model with a recipe. It is quantized once the target is known, since the quantizer depends on
 * that.
 */
public final class Quantized {
  private static final int INSPECTED_SAMPLES = 4;

  private final Exported exported;
  private final Recipe recipe;
  private final @Nullable Samples calibration;

  Quantized(Exported exported, Recipe recipe, @Nullable Samples calibration) {
    this.exported = exported;
    this.recipe = recipe;
    this.calibration = calibration;
  }

  /** The program for {@code target}. What can be checked at once, such as the SDK, is. */
  public Program lower(Target target) {
    check(target);
    return new Program(
        new FromModel(under(target), target, Optional.empty()), this + ".lower(" + target + ")");
  }

  /** As {@link #lower(Target)}, for {@code target.with(options)}. */
  public Program lower(Target target, Lowering... options) {
    return lower(target.with(options));
  }

  private Quantized under(Target target) {
    return Demands.hasUsersCode(target) ? uncached() : this;
  }

  /** Compares F with Q on the host, without compiling or running anything on a device. */
  public Report compare(Target target, CompareOption... options) {
    return compare(target, samples(), options);
  }

  /** As {@link #compare(Target, CompareOption...)}, on the given samples. */
  public Report compare(Target target, Samples samples, CompareOption... options) {
    check(target);
    Request request = Request.of(options);
    return Workbench.withJob(
        job -> under(target).onHost(target, samples, job).report(request, job));
  }

  /**
   * The masks, biases and concats that the encodings show to be at fault. It takes a quantization
   * and a few of the calibration samples, but no lowering.
   */
  public List<Finding> inspect(Target target, CompareOption... options) {
    check(target);
    Samples few =
        Samples.ofStored("calibration", job -> Sample.spread(calibration(job), INSPECTED_SAMPLES));
    Request request = Request.of(options);
    return recipe.isQuantized()
        ? Workbench.withJob(job -> onHost(target, few, job).inspect(request, job))
        : List.of();
  }

  private Trial onHost(Target target, Samples samples, Job job) {
    return new Trial(
        new Built(this, plan(target, job), Plan.Purpose.HOST),
        new Venue.Host(),
        wholeSamples(samples, job));
  }

  /** The samples of a comparison, whose graph has the shapes of the export. */
  List<Sample> wholeSamples(Samples samples, Job job) {
    List<Sample> stored = samples.resolve(exported, job);
    List<TensorType> whole = Lists.transform(exported.resolve(job).inputs(), Input::type);
    for (int index = 0; index < stored.size(); index++) {
      List<TensorType> types = Lists.transform(stored.get(index).inputs(), StoredTensor::type);
      if (!types.equals(whole)) {
        throw new LayerscopeException(
            "Cannot compare sample %s layer by layer: it has %s, and the graph was exported with %s. Give samples of that shape; verify(...) and outputs() take shorter ones."
                .formatted(index, types, whole));
      }
    }
    return stored;
  }

  /**
   * The samples that a run takes by default: the model's evaluation samples, or else those of
   * calibration.
   */
  public Samples samples() {
    return Samples.ofStored(
        "the model",
        job -> {
          List<Sample> evaluation = exported.resolve(job).evaluation();
          return evaluation.isEmpty() ? calibration(job) : evaluation;
        });
  }

  private List<Sample> calibration(Job job) {
    return calibration == null
        ? exported.resolve(job).calibration()
        : calibration.resolve(exported, job);
  }

  private void check(Target target) {
    Demands.check(recipe, target);
    exported.workbench().installation().sdk().check(target);
  }

  /** The same model and calibration samples, with another recipe. */
  Quantized with(Recipe other) {
    return new Quantized(exported, other, calibration);
  }

  Quantized uncached() {
    return new Quantized(exported.uncached(), recipe, calibration);
  }

  Recipe recipe() {
    return recipe;
  }

  Exported exported() {
    return exported;
  }

  Plan plan(Target target, Job job) {
    exported.workbench().toolchain().checkSdkVersion(target);
    return new Plan(exported.resolve(job), recipe, calibration(job), target);
  }

  @Override
  public String toString() {
    return exported + ".quantize(" + recipe + (calibration == null ? "" : ", " + calibration) + ")";
  }
}
