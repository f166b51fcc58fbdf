package dev.layerscope.analysis;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TokenChoices;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.DumpSource;
import dev.layerscope.run.Dumps;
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
record TokenLoop(ProgramRun run, Lowered lowered, TokenSteps steps, Settings settings, Job job) {
  Tokens measure() {
    Network network = lowered.network();
    List<Sample> samples = run.samples();
    var positions = new ArrayList<Tokens.Position>();
    DumpSource source = run.dumpSource().orElse(null);
    try (Torch torch = run.session().torch();
        Dumps dumps = source == null ? null : source.open(run.outputsOnly(lowered, job), samples)) {
      if (dumps != null) {
        dumps.expect(0, bytes -> run.session().cache().requireRoom(bytes, "run the text"));
      }
      var host = new WhatIfRunner(torch, network, settings);
      for (int index = 0; index < samples.size(); index++) {
        Sample sample = samples.get(index);
        List<List<Tensor>> sides =
            job.stage(
                "tokens",
                index,
                samples.size(),
                () ->
                    Stream.of(host.reference(), host.quantized())
                        .map(edits -> host.values(edits, sample, steps.logits()))
                        .toList());
        List<Tensor> device = List.of();
        if (dumps != null) {
          device = logits(host, dumps.get(index, job, () -> {}));
          dumps.release(false, false);
        }
        positions.addAll(
            TokenChoices.of(
                network.graph(), steps, index, sample, sides.get(0), sides.get(1), device));
      }
    }

    Optional<Tokens.Excerpt> excerpt =
        ExcerptProgram.choose(network, new Tokens(positions), samples.size())
            .filter(_ -> settings.task().isEmpty() && run.program().key().isPresent());
    return new Tokens(positions, texts(positions), excerpt, Optional.empty());
  }

  private List<Tensor> logits(WhatIfRunner host, Dump dump) {
    var returned = new MatchedDump(lowered.network(), new Dump(dump.all(Dump.Kind.OUTPUT)));
    Operators operators = host.operators();
    return steps.all().stream()
        .map(
            step -> {
              Torch.Handle logits = returned.output(step.output()).decode(operators, step.logits());
              Tensor tensor = operators.fetch(logits, "D of " + step.logits().name());
              operators.sweep();
              return tensor;
            })
        .toList();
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
