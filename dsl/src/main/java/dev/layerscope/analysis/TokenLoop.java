package dev.layerscope.analysis;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.api.Cluster;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Tokens;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.DumpSource;
import dev.layerscope.run.Dumps;
import dev.layerscope.task.TaskProgram;
import dev.layerscope.task.TaskQueue;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Takes a language model through all its samples, and looks only at the logits. */
record TokenLoop(
    ProgramRun run,
    Lowered lowered,
    TokenSteps steps,
    Settings settings,
    Optional<Cluster> cluster,
    Job job) {
  Tokens measure() {
    Network network = lowered.network();
    List<Sample> samples = run.samples();
    List<Tokens.Position> positions = cluster.map(this::onCluster).orElseGet(this::here);
    Optional<Tokens.Excerpt> excerpt =
        ExcerptProgram.choose(network, new Tokens(positions), samples.size())
            .filter(_ -> settings.task().isEmpty() && run.program().key().isPresent());
    return new Tokens(positions, texts(positions), excerpt, Optional.empty());
  }

  private List<Tokens.Position> here() {
    List<Sample> samples = run.samples();
    var positions = new ArrayList<Tokens.Position>();
    DumpSource source = run.dumpSource().orElse(null);
    try (Torch torch = run.session().torch();
        Dumps dumps = source == null ? null : source.open(run.outputsOnly(lowered, job), samples)) {
      if (dumps != null) {
        dumps.expect(0, bytes -> run.session().cache().requireRoom(bytes, "run the text"));
      }
      var logits = new Logits(new WhatIfRunner(torch, lowered.network(), settings), steps);
      for (int index = 0; index < samples.size(); index++) {
        Sample sample = samples.get(index);
        List<List<Tensor>> host =
            job.stage("tokens", index, samples.size(), () -> logits.onHost(sample));
        List<Tensor> device = List.of();
        if (dumps != null) {
          device = logits.onDevice(dumps.get(index, job, () -> {}));
          dumps.release(false, false);
        }
        positions.addAll(logits.choices(index, sample, host, device));
      }
    }
    return positions;
  }

  private List<Tokens.Position> onCluster(Cluster given) {
    var positions = new ArrayList<Tokens.Position>();
    TaskProgram program = run.forTasks(lowered, given);
    boolean ofDecoder = TokenSteps.ofDecoder(lowered.network()).isPresent();
    try (var queue = new TaskQueue(run.session(), given, job)) {
      queue.begin("tokens", run.samples().size());
      queue.runChunks(
          lowered.network(),
          run.samples(),
          chunk ->
              Optional.of(new TokensTask(program, settings.withoutMetrics(), ofDecoder, chunk)),
          (_, result) -> positions.addAll(TokensTask.read(result)));
    }
    return positions;
  }

  private Map<Integer, String> texts(List<Tokens.Position> positions) {
    List<Integer> tokens =
        positions.stream()
            .flatMap(
                one ->
                    Stream.of(
                        one.given(),
                        one.reference().token(),
                        one.quantized().token(),
                        one.overall().token()))
            .filter(token -> token >= 0)
            .distinct()
            .toList();
    var texts = new TreeMap<Integer, String>();
    run.program()
        .built()
        .flatMap(BuiltProgram::tokenizer)
        .map(tokenizer -> tokenizer.decode(Lists.transform(tokens, List::of)))
        .ifPresent(found -> Streams.forEachPair(tokens.stream(), found.stream(), texts::put));
    return texts;
  }
}
