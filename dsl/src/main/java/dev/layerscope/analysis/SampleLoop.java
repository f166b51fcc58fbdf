package dev.layerscope.analysis;

import dev.layerscope.api.Cluster;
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
import dev.layerscope.compare.walk.DeviceTensor;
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
import dev.layerscope.task.TaskProgram;
import dev.layerscope.task.TaskQueue;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes the samples of a run through the comparison, one after another. */
record SampleLoop(
    ProgramRun run, Lowered lowered, Settings settings, Optional<Cluster> cluster, Job job) {
  /** The rows of a report, and what its views need beside them. */
  record Measured(
      Results results,
      List<LayerDetail> details,
      Partitioning partitioning,
      List<Answers> answers) {
    /** With the tokens' score as the task's, if the goal is about them. */
    Measured scored(Goal goal, Optional<Tokens> tokens) {
      return withScore(TokenMetric.of(goal).flatMap(metric -> tokens.map(metric::score)));
    }

    /** With this much added to the task's scores. */
    Measured shifted(double by) {
      return withScore(
          results
              .task()
              .map(
                  own ->
                      new TaskScore(
                          own.quantized() + by,
                          own.device().stream().map(score -> score + by).findFirst())));
    }

    private Measured withScore(Optional<TaskScore> score) {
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
    Network network = lowered.network();
    try (Torch torch = session.torch();
        TaskScores scores =
            settings.task().map(metric -> new TaskScores(session, network, metric)).orElse(null);
        var sums = new Checkpoints(session.cache(), key, run.samples())) {
      var comparison = new Comparison(torch, network, settings);
      SelfCheck check;
      if (cluster.isPresent()) {
        measureOn(cluster.get(), sums, scores);
        check = check(torch);
        check = mayDifferFromPlain() ? withPlainOutputs(check) : check;
      } else {
        check = measureHere(torch, comparison, sums, scores);
      }
      Optional<TaskScore> score = Optional.ofNullable(scores).map(TaskScores::total);
      return new Measured(
          comparison.results(sums.total(), check, run.ranOn(), run.errorTable(), score),
          comparison.details(sums.total()),
          Partitioning.of(network, run.program().spec().target()),
          sums.total().answers());
    }
  }

  private SelfCheck measureHere(
      Torch torch, Comparison comparison, Checkpoints sums, @Nullable TaskScores scores) {
    Cache cache = run.session().cache();
    DumpSource source = run.dumpSource().orElse(null);
    List<Sample> samples = run.samples();
    Network network = lowered.network();
    try (Dumps dumps = source == null ? null : source.open(Executable.of(lowered), samples)) {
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
      SelfCheck check = check(torch);
      WhatIfRunner host = scores == null ? null : new WhatIfRunner(torch, network, settings);
      while (sums.done() < samples.size()) {
        int index = sums.done();
        Sample sample = samples.get(index);
        Runnable meanwhile = () -> comparison.begin(index, sample);
        MatchedDump dump =
            dumps == null ? null : new MatchedDump(network, dumps.get(index, job, meanwhile));
        Supplier<Statistics> work =
            () -> {
              Optional<IntFunction<DeviceTensor>> returned =
                  Optional.ofNullable(dump).map(own -> own::output);
              if (host != null && scores != null) {
                scores.add(sample, host.outputs(sample, returned, scores.file()));
              }
              return comparison.measure(index, sample, dump);
            };
        sums.add(job.stage("compare", index, samples.size(), work));
        if (dumps != null) {
          dumps.release(index == 0, sums.total().worstSample() == index);
        }
      }
      if (dumps != null) {
        dumps.keepWorst();
      }
      return dumps != null && mayDifferFromPlain() ? withPlainOutputs(check, dumps) : check;
    }
  }

  private void measureOn(Cluster given, Checkpoints sums, @Nullable TaskScores scores) {
    TaskProgram program = run.forTasks(lowered, given);
    boolean scored = settings.task().isPresent();
    try (var queue = new TaskQueue(run.session(), given, job)) {
      queue.begin("compare", run.samples().size() - sums.done());
      queue.runChunks(
          lowered.network(),
          run.samples(),
          chunk ->
              chunk.end() <= sums.done()
                  ? Optional.empty()
                  : Optional.of(new SumsTask(program, settings.withoutMetrics(), scored, chunk)),
          (chunk, result) -> {
            while (sums.done() < chunk.end()) {
              if (scores != null) {
                scores.add(run.samples().get(sums.done()), SumsTask.outputs(result, sums.done()));
              }
              sums.add(SumsTask.sums(result, sums.done()));
            }
          });
    }
  }

  private SelfCheck check(Torch torch) {
    return job.stage("check", () -> run.program().check(torch, lowered, job));
  }

  /** A device's compiler may fuse what a dump or a tap keeps apart. */
  private boolean mayDifferFromPlain() {
    return run.dumpSource().orElseThrow().mayFuseOtherwise()
        || lowered.network().layout().taps().isPresent();
  }

  private SelfCheck withPlainOutputs(SelfCheck check) {
    try (Dumps dumps = run.dumpSource().orElseThrow().open(Executable.of(lowered), run.samples())) {
      return withPlainOutputs(check, dumps);
    }
  }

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
}
