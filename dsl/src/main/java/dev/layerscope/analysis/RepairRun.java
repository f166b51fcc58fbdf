package dev.layerscope.analysis;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Settings;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.repair.Search;
import dev.layerscope.repair.SearchResult;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.TaskMetric;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A repair in progress: it lowers the recipes that the search asks for, and checks the result. */
public record RepairRun(Analysis start, Goal goal, Job job) implements Search.Trials {
  private static final int PROBED_SAMPLES = 2;

  /** The repair of an analysis towards a goal, whose task metric replaces that of the analysis. */
  public static RepairRun of(Analysis analysis, Goal goal, Job job) {
    var _ = analysis.run().requireBuilt("repair");
    Settings own = analysis.settings();
    Optional<TaskMetric> task =
        goal.metric()
            .map(TaskMetric::parse)
            .map(read -> own.task().filter(read::hasSameName).orElse(read));
    var settings = new Settings(own.reference(), own.foldsRelu(), own.metrics(), task);
    return new RepairRun(new Analysis(analysis.run(), settings), goal, job);
  }

  /** {@code report}, or the same run measured again if the goal has another task metric. */
  public ReportData before(ReportData report) {
    return report.source().analysis().settings().equals(start.settings())
        ? report
        : start.reportWithoutStamp(goal, Optional.empty(), job);
  }

  public RepairData run(ReportData before) {
    SearchResult result = new Search(spec(), goal, this).run();
    ProgramRun repaired = start.run().with(result.recipe(), start.run().samples());
    ReportData after = new Analysis(repaired, start.settings()).report(goal, Optional.empty(), job);
    var document =
        new RepairDocument(
            before.document(), after.document(), result, size(start.run()), size(repaired));
    return new RepairData(
        after, document, job.seconds().values().stream().mapToDouble(Double::doubleValue).sum());
  }

  @Override
  public Search.Probe probe(Recipe recipe, Goal against) {
    // Users' own columns play no part in the search, and would keep its runs out of the cache.
    Settings own = start.settings();
    var settings = new Settings(own.reference(), own.foldsRelu(), List.of(), own.task());
    return new Analysis(onCalibration(recipe), settings).probe(against, job);
  }

  @Override
  public SearchResult withWhatIfs(Recipe recipe, Function<WhatIfRunner, SearchResult> work) {
    return start.withWhatIfs("search", onCalibration(recipe).lower(job), job, work);
  }

  @Override
  public void announce(String activity) {
    job.announce(activity);
  }

  private BuildSpec spec() {
    return start.run().program().spec();
  }

  private ProgramRun onCalibration(Recipe recipe) {
    return start.run().with(recipe, Sample.spread(spec().calibration(), PROBED_SAMPLES));
  }

  private RepairDocument.Size size(ProgramRun run) {
    Lowered lowered = run.lower(job);
    return new RepairDocument.Size(
        lowered.binary().stream().mapToLong(binary -> binary.file().toFile().length()).findAny(),
        lowered.network().partitionCount());
  }
}
