package dev.layerscope;

import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.Answers;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.Detail;
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.Partitioning;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Takes a trial's samples through the comparison. */
record Measuring(Trial trial, Lowered lowered, Settings settings, Job job) {
  /** The rows of a report, and what its views need beside them. */
  record Measured(
      Results results, List<Detail> details, Partitioning partitioning, List<Answers> answers) {}

  /** {@code key} is for {@link Checkpoints}. */
  Measured run(Optional<String> key) {
    Workbench workbench = trial.workbench();
    List<Sample> samples = trial.samples();
    Network network = lowered.network();
    try (Torch torch = workbench.torch();
        Torch scoring = workbench.torch();
        Dumps dumps = trial.ranOn() == RanOn.HOST ? null : trial.dumps(Executable.of(lowered));
        var sums = new Checkpoints(workbench.cache(), key, samples)) {
      var comparison = new Comparison(torch, network, settings);
      if (dumps == null) {
        workbench.cache().requireRoom(comparison.workingBytes(), "compare on the host");
      } else {
        dumps.expect(sums.done(), comparison.workingBytes());
      }
      // The emulator has started, and this is work that need not wait for it.
      SelfCheck check = job.stage("check", () -> trial.origin().check(torch, lowered));
      Optional<Lab> scorer = settings.task().map(_ -> new Lab(scoring, network, settings));
      var scores = new ArrayList<TaskScore>();
      while (sums.done() < samples.size()) {
        int index = sums.done();
        MatchedDump dump =
            dumps == null
                ? null
                : new MatchedDump(
                    network,
                    dumps.get(index, job, () -> comparison.begin(index, samples.get(index))));
        sums.add(
            job.stage(
                "compare",
                index,
                samples.size(),
                () -> {
                  scorer.ifPresent(lab -> scores.add(lab.score(samples.get(index), dump)));
                  return comparison.measure(index, samples.get(index), dump);
                }));
        if (dumps != null) {
          dumps.settle(index == 0, sums.total().worstSample() == index);
        }
      }
      if (dumps != null) {
        dumps.keepWorst();
        boolean mayDiffer =
            trial.venue() instanceof Venue.OnDevice || network.layout().taps().isPresent();
        check = mayDiffer ? withPlainOutputs(check, dumps) : check;
      }
      return new Measured(
          comparison.results(
              sums.total(),
              check,
              trial.ranOn(),
              trial.venue().profile(),
              scorer.map(_ -> mean(scores))),
          comparison.details(sums.total()),
          Partitioning.of(network),
          sums.total().answers());
    }
  }

  /** A device's compiler may fuse what a dump or a tap keeps apart. */
  private SelfCheck withPlainOutputs(SelfCheck check, Dumps dumping) {
    Binary plain = trial.origin().plain(job).orElse(null);
    if (plain == null) {
      return check;
    }
    try (Dumps shipped = trial.dumps(Executable.plain(plain, lowered.network()))) {
      return check.withOutputs(dumping.keep(0, job), shipped.keep(0, job));
    }
  }

  private static TaskScore mean(List<TaskScore> scores) {
    return new TaskScore(
        scores.stream().mapToDouble(TaskScore::quantized).average().orElseThrow(),
        scores.stream().flatMapToDouble(score -> score.device().stream()).average());
  }
}
