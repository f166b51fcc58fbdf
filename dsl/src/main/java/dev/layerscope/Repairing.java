package dev.layerscope;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.Settings;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.repair.Outcome;
import dev.layerscope.repair.Search;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.view.RepairDocument;
import java.util.List;
import java.util.function.Function;

/** One repair in progress: it gives the search its tools, and confirms what the search finds. */
record Repairing(Trial trial, Settings settings, Goal goal, Job job) implements Search.Workshop {
  private static final int PROBED_SAMPLES = 2;

  /** {@code before} is the trial's report, with the goal's figure. */
  Repair run(Report before) {
    Outcome outcome = new Search(plan(), goal, this).run();
    Trial repaired = trial.with(outcome.recipe(), trial.samples());
    Report after = repaired.report(settings, goal, job).stamped();
    var document =
        new RepairDocument(
            before.document(), after.document(), outcome, size(trial), size(repaired));
    Program program = repaired.built("repair").quantized().lower(plan().target());
    return new Repair(
        before,
        after,
        () -> program,
        document,
        job.seconds().values().stream().mapToDouble(Double::doubleValue).sum());
  }

  @Override
  public Search.Probe probe(Recipe recipe, Goal against) {
    // Users' own columns play no part in the search, and would keep its runs out of the cache.
    var plain =
        new Settings(settings.reference(), settings.foldsRelu(), List.of(), settings.task());
    return onCalibration(recipe).probe(plain, against, job);
  }

  @Override
  public Outcome inLab(Recipe recipe, Function<Lab, Outcome> work) {
    Lowered lowered = onCalibration(recipe).lower(job);
    try (Torch torch = trial.workbench().torch()) {
      return job.stage("search", () -> work.apply(new Lab(torch, lowered.network(), settings)));
    }
  }

  @Override
  public void announce(String activity) {
    job.announce(activity);
  }

  private Plan plan() {
    return trial.built("repair").plan();
  }

  private Trial onCalibration(Recipe recipe) {
    return trial.with(recipe, Sample.spread(plan().calibration(), PROBED_SAMPLES));
  }

  private RepairDocument.Size size(Trial of) {
    Lowered lowered = of.lower(job);
    return new RepairDocument.Size(
        lowered.binary().stream().mapToLong(binary -> binary.file().toFile().length()).findAny(),
        lowered.network().partitionCount());
  }
}
