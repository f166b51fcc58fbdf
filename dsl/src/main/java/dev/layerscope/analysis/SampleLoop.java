package dev.layerscope.analysis;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Statistics;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.stats.Answers;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.DumpSource;
import dev.layerscope.run.Dumps;
import dev.layerscope.run.Executable;
import dev.layerscope.session.Session;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Takes the samples of a run through the comparison, one after another. */
record SampleLoop(ProgramRun run, Lowered lowered, Settings settings, Job job) {
  /** The rows of a report, and what its views need beside them. */
  record Measured(
      Results results,
      List<LayerDetail> details,
      Partitioning partitioning,
      List<Answers> answers) {
    /** With the tokens' score as the task's, if the goal is about them. */
    Measured scored(Goal goal, Optional<Tokens> tokens) {
      Optional<TaskScore> score = TokenMetric.of(goal).flatMap(metric -> tokens.map(metric::score));
      var scored =
          new Results(
              results.ranOn(),
              results.reference(),
              results.samples(),
              results.outputs(),
              results.layers(),
              results.checks(),
              score.or(results::task));
      return new Measured(scored, details, partitioning, answers);
    }
  }

  /** Measures all samples. With a {@code key}, {@link Checkpoints} keeps the sums as it goes. */
  Measured measure(Optional<String> key) {
    Session session = run.session();
    Cache cache = session.cache();
    DumpSource source = run.dumpSource().orElse(null);
    List<Sample> samples = run.samples();
    Network network = lowered.network();
    try (Torch torch = session.torch();
        Torch scoring = session.torch(settings.task());
        Dumps dumps = source == null ? null : source.open(Executable.of(lowered), samples);
        var sums = new Checkpoints(cache, key, samples)) {
      var comparison = new Comparison(torch, network, settings);
      if (dumps == null) {
        cache.requireRoom(comparison.workingBytes(), "compare on the host");
      } else {
        dumps.expect(
            sums.done(),
            bytes ->
                cache.requireRoom(
                    bytes + comparison.workingBytes(),
                    "compare " + Numbers.count(samples.size() - sums.done(), "sample")));
      }
      // The emulator has started, and this is work that need not wait for it.
      SelfCheck check = job.stage("check", () -> run.program().check(torch, lowered, job));
      Optional<WhatIfRunner> scorer =
          settings.task().map(_ -> new WhatIfRunner(scoring, network, settings));
      var scores = new ArrayList<TaskScore>();
      while (sums.done() < samples.size()) {
        int index = sums.done();
        Sample sample = samples.get(index);
        Runnable meanwhile = () -> comparison.begin(index, sample);
        MatchedDump dump =
            dumps == null ? null : new MatchedDump(network, dumps.get(index, job, meanwhile));
        Supplier<Statistics> work =
            () -> {
              scorer.ifPresent(whatIfs -> scores.add(whatIfs.score(sample, dump)));
              return comparison.measure(index, sample, dump);
            };
        sums.add(job.stage("compare", index, samples.size(), work));
        if (dumps != null) {
          dumps.release(index == 0, sums.total().worstSample() == index);
        }
      }
      if (dumps != null) {
        dumps.keepWorst();
        boolean mayDiffer =
            run.dumpSource().orElseThrow().mayFuseOtherwise()
                || network.layout().taps().isPresent();
        check = mayDiffer ? withPlainOutputs(check, dumps) : check;
      }
      return new Measured(
          comparison.results(
              sums.total(), check, run.ranOn(), run.errorTable(), scorer.map(_ -> mean(scores))),
          comparison.details(sums.total()),
          Partitioning.of(network),
          sums.total().answers());
    }
  }

  /** A device's compiler may fuse what a dump or a tap keeps apart. */
  private SelfCheck withPlainOutputs(SelfCheck check, Dumps dumping) {
    Binary plain = run.program().plain(job).orElse(null);
    if (plain == null) {
      return check;
    }
    DumpSource source = run.dumpSource().orElseThrow();
    try (Dumps shipped = source.open(Executable.plain(plain, lowered.network()), run.samples())) {
      return check.withOutputs(dumping.keep(0, job), shipped.keep(0, job));
    }
  }

  private static TaskScore mean(List<TaskScore> scores) {
    return new TaskScore(
        scores.stream().mapToDouble(TaskScore::quantized).average().orElseThrow(),
        scores.stream().flatMapToDouble(score -> score.device().stream()).average());
  }
}
