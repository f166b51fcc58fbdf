package dev.layerscope.analysis;

import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.api.Side;
import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.finding.Remedy;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.repair.Baseline;
import dev.layerscope.repair.Search;
import dev.layerscope.repair.SearchResult;
import dev.layerscope.report.Document;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.Stamp;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.TaskMetric;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;

/** A repair: the search on calibration samples, and the report that confirms its result. */
public record RepairRun(Analysis start, Goal goal, RepairLimits limits, Job job) {
  /** The repair of an analysis towards a goal, whose task metric replaces that of the analysis. */
  public static RepairRun of(Analysis analysis, Goal goal, RepairLimits limits, Job job) {
    BuiltProgram program = analysis.run().requireBuilt("repair");
    Settings own = analysis.settings();
    Optional<TaskMetric> task =
        CompareRequest.task(goal).map(read -> own.task().filter(read::hasSameName).orElse(read));
    task.ifPresent(
        metric ->
            TaskScorer.requireLabels(
                metric,
                program.plan().calibration(),
                "calibration samples, on which a repair searches,"));
    var settings = new Settings(Side.FLOAT, own.foldsRelu(), own.metrics(), task);
    return new RepairRun(new Analysis(analysis.run(), settings), goal, limits, job);
  }

  /** {@code report}, or the same run measured again if it has another task metric or reference. */
  public ReportData before(ReportData report) {
    boolean sameFigure = TokenMetric.of(goal).equals(TokenMetric.of(report.document().goal()));
    return sameFigure && report.source().analysis().settings().equals(start.settings())
        ? report
        : start.reportWithoutStamp(Optional.of(goal), Optional.empty(), job);
  }

  /**
   * What LPAI lacks runs on the CPU in float, where it looks accurate. So the search starts from
   * the recipe that rewrites it.
   */
  public RepairData run(ReportData before) {
    Recipe rewritten =
        before.document().findings().stream()
            .filter(finding -> Causes.has(finding.cause(), Cause.Trait.COSTS_NO_ACCURACY))
            .flatMap(finding -> finding.remedies().stream().map(Remedy::recipe))
            .findFirst()
            .orElse(null);
    if (rewritten == null) {
      return run(before, UnaryOperator.identity());
    }
    String note =
        "The repair starts from %s, which rewrites what LPAI lacks. The row 'before' is of that recipe. Your own program had %s."
            .formatted(
                rewritten,
                Numbers.count(start.run().lower(job).network().partitionCount(), "partition"));
    return new RepairRun(new Analysis(with(rewritten), start.settings()), goal, limits, job)
        .run(report(rewritten), result -> result.with(note));
  }

  private RepairData run(ReportData before, UnaryOperator<SearchResult> noting) {
    BuiltProgram program = start.run().requireBuilt("repair");
    try (var sizes = new ShippedSizes(program)) {
      SearchResult result = search(program, before, sizes);
      beginSize(sizes, result.recipe());
      ReportData after;
      try {
        after = report(result.recipe());
        if (after.results().figure() < before.results().figure()) {
          result = result.givenUp(recipe(), fall(after.document()));
          after = report(recipe());
        }
      } catch (LayerscopeException failure) {
        // A search that ran out of time has not lowered its recipe.
        String reason = Obstacle.behind(failure).orElseThrow(() -> failure).description();
        result =
            result.givenUp(
                recipe(),
                "The best recipe, %s, does not lower. %s".formatted(result.recipe(), reason));
        after = report(recipe());
      }
      Stamp.announce(after.document());
      var document =
          new RepairDocument(
              before.document(),
              after.document(),
              noting.apply(result),
              size(recipe(), sizes),
              size(result.recipe(), sizes));
      return new RepairData(after, document, job.elapsed().toMillis() / 1e3);
    }
  }

  private SearchResult search(BuiltProgram program, ReportData before, ShippedSizes sizes) {
    beginSize(sizes, recipe());
    Analysis layers = before.source().analysis();
    Lowered lowered = layers.run().lower(job);
    var baseline =
        new Baseline(
            program.spec(),
            lowered.network(),
            before.results(),
            before.document().findings(),
            layers.maskLimit(lowered, before.results(), job));
    try (Scratch.Folder tuned = program.session().cache().newFolder()) {
      var host =
          new HeldOutTrials(
              program,
              start.run().lower(job).network(),
              start.settings(),
              goal,
              start.floatScore(goal, job),
              tuned.path());
      var trials = new RepairTrials(start, goal, host, sizes, inTime(before), job);
      SearchResult found = new Search(baseline, goal, limits, trials).run();
      return host.holdsOut()
          ? found
          : found.with(
              "Calibration has one sample, so the search could hold none out. Give it more.");
    }
  }

  /** The search leaves as much time as the first report took, up to half of the limit. */
  private BooleanSupplier inTime(ReportData before) {
    double allowed = 60 * limits.time().orElse(Double.POSITIVE_INFINITY);
    double report = before.seconds().values().stream().mapToDouble(Double::doubleValue).sum();
    return () -> job.elapsed().toMillis() / 1e3 < Math.max(allowed - report, allowed / 2);
  }

  private static String fall(Document worse) {
    return "The best recipe on calibration samples, %s, gives only %s on the report's. So the recipe stays as it was."
        .formatted(worse.recipe(), worse.formatAccuracy(worse.results().figure()));
  }

  private ReportData report(Recipe recipe) {
    return new Analysis(with(recipe), start.settings())
        .reportWithoutStamp(Optional.of(goal), Optional.empty(), job);
  }

  private Recipe recipe() {
    return start.run().program().spec().recipe();
  }

  private ProgramRun with(Recipe recipe) {
    return start.run().with(recipe, start.run().samples());
  }

  /** A report of the host alone compiles nothing, unless a limit needs the size. */
  private boolean compiles() {
    return start.run().dumpSource().isPresent() || limits.bytes().isPresent();
  }

  private void beginSize(ShippedSizes sizes, Recipe recipe) {
    if (compiles()) {
      sizes.begin(recipe);
    }
  }

  private RepairDocument.Size size(Recipe recipe, ShippedSizes sizes) {
    return new RepairDocument.Size(
        compiles() ? OptionalLong.of(sizes.of(recipe)) : OptionalLong.empty(),
        with(recipe).lower(job).network().partitionCount());
  }
}
