package dev.layerscope.sweep;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.analysis.ShippedProgram;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Target;
import dev.layerscope.cache.Cache;
import dev.layerscope.evaluate.Evaluator;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.LoweringOptions;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.report.SweepDocument;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.samples.GivenSample;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.task.TaskQueue;
import dev.layerscope.worker.TaskMetric;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One pair of a recipe and a target, on its way through a sweep. After a failure, its later steps
 * do nothing.
 */
public final class SweepRow {
  private final Recipe recipe;
  private final Target target;
  private Optional<String> failure = Optional.empty();
  private @Nullable BuiltProgram built;
  private @Nullable CheckedPlace place;
  private Cache.@Nullable Entry build;
  private @Nullable Evaluator evaluator;
  private Optional<EvaluationDocument> evaluation = Optional.empty();
  private @Nullable ReportTask reportTask;
  private Optional<ReportTask.Result> report = Optional.empty();
  private boolean ranksSamples;
  private List<Integer> compared = List.of();

  SweepRow(Recipe recipe, Target target) {
    this.recipe = recipe;
    this.target = target;
  }

  private void fail(LayerscopeException reason) {
    Cancellation.rethrow(reason);
    failure = failure.or(() -> Optional.of(String.valueOf(reason.getMessage())));
  }

  /** Runs the quick checks of the recipe and the target. */
  void plan(
      ModelExport export, Optional<SampleSource> calibration, Optional<Cluster> cluster, Job job) {
    try {
      if (cluster.isPresent()
          && (RecipeValues.of(recipe.options()).hasFunctions()
              || new LoweringOptions(target).hasUsersCode())) {
        throw ResolvedProgram.notPortable(
            "its recipe or target calls your Python, which stays on this machine");
      }
      ModelProgram program = ModelProgram.of(export.quantize(recipe, calibration), target);
      place = CheckedPlace.of(program.session(), Place.EMULATOR, target, job);
      BuiltProgram planned = program.build(Place.EMULATOR, job);
      cluster.ifPresent(_ -> planned.requirePortable());
      built = planned;
    } catch (LayerscopeException reason) {
      fail(reason);
    }
  }

  void build(TaskQueue queue, boolean withProgram) {
    if (built != null) {
      queue.add(
          built.session(),
          new BuildTask(RowPlan.of(built), withProgram),
          entry -> build = entry,
          this::fail);
    }
  }

  void evaluate(
      TaskQueue queue, List<Sample> samples, List<TaskMetric> metrics, Optional<Cluster> cluster) {
    if (built != null && build != null) {
      Lowered lowered = BuildTask.lowered(build, recipe);
      Network network = lowered.network();
      boolean decoder = TokenSteps.ofDecoder(network).isPresent();
      if (decoder && metrics.isEmpty()) {
        return;
      }
      // The SQNR of an output of integers is that of layers before it, which only a dump has.
      ranksSamples =
          !decoder && network.graph().outputs().containsAll(new Structure(network).judged());
      var shipped =
          new ShippedProgram(built, lowered, requireNonNull(place), built.plan().model().inputs());
      evaluator = new Evaluator(shipped, metrics, cluster);
      evaluator.addTo(
          queue,
          samples.stream().takeWhile(_ -> failure.isEmpty()).map(GivenSample::of).iterator(),
          this::fail);
    }
  }

  /** Scores the evaluation, once the queue has handed all of it over. */
  void score(Optional<TaskMetric> metric) {
    try {
      evaluation =
          Optional.ofNullable(evaluator).filter(_ -> failure.isEmpty()).map(Evaluator::document);
      Optional<EvaluationDocument.Score> score =
          metric.flatMap(own -> evaluation.flatMap(all -> all.find(own.name())));
      if (score.filter(own -> Double.isNaN(own.of(Side.DEVICE).value())).isPresent()) {
        throw new LayerscopeException(
            "The metric %s gives NaN for the device's outputs, so the row cannot be ranked."
                .formatted(score.get().name()));
      }
    } catch (LayerscopeException reason) {
      fail(reason);
    }
  }

  /** Compares all the samples or, if an evaluation has ranked many, those with the lowest SQNR. */
  void compare(
      TaskQueue queue,
      List<Sample> samples,
      Optional<Side> reference,
      Optional<Goal> goal,
      Job job) {
    if (built == null || build == null || failure.isPresent()) {
      return;
    }
    List<Sample> chosen = samples;
    if (ranksSamples && samples.size() > EvaluationDocument.COMPARED) {
      compared =
          evaluation.orElseThrow().rows().stream()
              .sorted(Comparator.comparingDouble(EvaluationDocument.Row::deviceDb))
              .limit(EvaluationDocument.COMPARED)
              .map(EvaluationDocument.Row::sample)
              .toList();
      chosen =
          SampleSource.ofStored("the worst", _ -> Lists.transform(compared, samples::get))
              .resolve(built.session().cache(), built.plan().model().inputs(), job);
    }
    reportTask =
        new ReportTask(
            RowPlan.of(built),
            BuildTask.quantization(build),
            chosen,
            reference,
            goal,
            requireNonNull(place).key());
    queue.add(
        built.session(),
        reportTask,
        entry -> report = Optional.of(ReportTask.read(entry)),
        this::fail);
  }

  void close() {
    Optional.ofNullable(evaluator).ifPresent(Evaluator::close);
    evaluator = null;
  }

  SweepDocument.Row document() {
    return new SweepDocument.Row(
        recipe,
        target,
        Optional.ofNullable(build).map(BuildTask::size),
        evaluation,
        report.map(ReportTask.Result::document),
        failure);
  }

  /** The row's report, or else its failure. */
  public ReportData report(Job job) {
    ReportTask.Result result = report.orElseThrow(this::failed);
    ReportData data =
        requireNonNull(reportTask)
            .analysis(requireNonNull(built), job)
            .withDocument(result.document(), result.seconds(), job);
    return compared.isEmpty()
        ? data
        : data.ofWorst(compared, evaluation.orElseThrow().rows().size());
  }

  /** The row's model with its recipe, or else its failure. */
  public ModelProgram program() {
    return ModelProgram.of(
        Optional.ofNullable(built).orElseThrow(this::failed).quantized(), target);
  }

  private LayerscopeException failed() {
    return new LayerscopeException(
        "The row of %s on %s failed. %s".formatted(recipe, target, failure.orElseThrow()));
  }
}
