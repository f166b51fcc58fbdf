package dev.layerscope.analysis;

import dev.layerscope.compare.TokenChoices;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.util.List;
import java.util.stream.Stream;

/** The logits that each side of a language model gives in the steps of a sample. */
record Logits(WhatIfRunner host, TokenSteps steps) {
  /** Those of the reference, and those of Q. */
  List<List<Tensor>> onHost(Sample sample) {
    return Stream.of(host.reference(), host.quantized())
        .map(edits -> host.values(edits, sample, steps.logits()))
        .toList();
  }

  List<Tensor> onDevice(Dump dump) {
    var returned = new MatchedDump(host.network(), new Dump(dump.all(Dump.Kind.OUTPUT)));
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

  List<Tokens.Position> choices(
      int index, Sample sample, List<List<Tensor>> onHost, List<Tensor> onDevice) {
    return TokenChoices.of(
        host.network().graph(), steps, index, sample, onHost.get(0), onHost.get(1), onDevice);
  }
}
