package dev.layerscope.compare;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.io.Numbers;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.ExportedModel;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Torch;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;

/**
 * F against the PyTorch model, and Q against the converted one: the worst output of each, in dB.
 */
public record SelfCheck(OptionalDouble floatSqnr, OptionalDouble quantizedSqnr) {
  /** Runs the sample for which both models' outputs were stored. */
  public static SelfCheck run(Torch torch, ExportedModel model, Lowered lowered) {
    var operators = new Operators(torch, lowered.network());
    return new SelfCheck(
        check(operators, model.example(), Side.FLOAT, model.outputs()),
        check(operators, model.example(), Side.QUANTIZED, lowered.convertedOutputs()));
  }

  private static OptionalDouble check(
      Operators operators, Sample sample, Side side, List<StoredTensor> expected) {
    Graph graph = operators.network().graph();
    List<String> outputs = graph.outputs();
    if (expected.isEmpty()) {
      return OptionalDouble.empty();
    }
    if (expected.size() != outputs.size()) {
      throw new LayerscopeException(
          "The model returns %s, but its lowered graph returns %s. Return tensors only."
              .formatted(Numbers.count(expected.size(), "tensor"), outputs.size()));
    }
    // The converted model rounds before every ReLU, so this Q must too.
    var lane = new HostLane(operators, sample, side, false);
    DoubleStream.Builder scores = DoubleStream.builder();
    Lane.walk(
        operators,
        List.of(lane),
        node -> {
          for (Value value : node.outputs()) {
            for (int i : graph.outputPositions(value.name())) {
              Torch.Reading reading = operators.torch().read(lane.get(value.name()));
              operators.torch().flush();
              Tensor found = reading.require(side.letter() + " of output " + i);
              scores.add(Moments.of(expected.get(i).read(), found).sqnr());
            }
          }
          return true;
        });
    return scores.build().min();
  }
}
