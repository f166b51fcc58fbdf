package dev.layerscope.compare;

import com.google.common.collect.Streams;
import dev.layerscope.api.Checks;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.stats.Window;
import dev.layerscope.compare.walk.HostEvaluator;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.SomeSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;

/** The parts of {@link Checks} that do not come from the walk. */
public record SelfCheck(
    OptionalDouble floatSqnr,
    OptionalDouble quantizedSqnr,
    OptionalDouble undumpedSqnr,
    Map<String, List<Integer>> inferredAxes) {
  /** Checks F and Q against what the PyTorch and converted models gave for {@code example}. */
  public static SelfCheck run(
      Torch torch, Sample example, List<StoredTensor> floatOutputs, Lowered lowered) {
    var operators = Operators.converted(torch, firstSteps(lowered.network(), floatOutputs.size()));
    List<StoredTensor> expected =
        lowered.training().map(Lowered.Trained::floatOutputs).orElse(floatOutputs);
    OptionalDouble floats = check(operators, example, Side.FLOAT, expected);
    OptionalDouble quantized =
        check(operators, example, Side.QUANTIZED, lowered.convertedOutputs());
    return new SelfCheck(floats, quantized, OptionalDouble.empty(), Map.of());
  }

  /** Of a stock language model's steps, the export keeps the outputs of only the first few. */
  private static Network firstSteps(Network network, int outputs) {
    List<SampleSteps.Step> all = network.graph().steps().all();
    var first = new ArrayList<Integer>();
    for (long left = outputs; left > 0 && first.size() < all.size(); first.add(first.size())) {
      left -= all.get(first.size()).outputs();
    }
    return outputs >= network.graph().outputs().size()
        ? network
        : SomeSteps.of(network, first, false);
  }

  /** Adds how well the outputs of a program that dumps agree with those of one that does not. */
  public SelfCheck withOutputs(Dump dumping, Dump plain) {
    OptionalDouble sqnr =
        Streams.zip(
                plain.all(Dump.Kind.OUTPUT).stream(),
                dumping.all(Dump.Kind.OUTPUT).stream(),
                (expected, found) -> agreement(expected.tensor().read(), found.tensor().read()))
            .mapToDouble(Double::doubleValue)
            .min();
    return new SelfCheck(floatSqnr, quantizedSqnr, sqnr, inferredAxes);
  }

  public SelfCheck withInferred(Map<String, List<Integer>> axes) {
    return new SelfCheck(floatSqnr, quantizedSqnr, undumpedSqnr, axes);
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
    var evaluator = new HostEvaluator(operators, sample, side, false);
    DoubleStream.Builder scores = DoubleStream.builder();
    evaluator.walk(
        node -> {
          // An input that is returned as it is shows nothing, and no quantizer rounds it.
          for (Value value : node.kind() == Node.Kind.INPUT ? List.<Value>of() : node.outputs()) {
            for (int i : graph.outputPositions(value.name())) {
              Torch.Reading reading = operators.torch().read(evaluator.get(value.name()));
              operators.torch().flush();
              Tensor found = reading.require(side.letter() + " of output " + i);
              scores.add(agreement(expected.get(i).read(), found));
            }
          }
        });
    return scores.build().min();
  }

  /** The SQNR, for which a NaN in both tensors counts as agreement. */
  private static double agreement(Tensor expected, Tensor found) {
    double sqnr = Moments.of(expected, found).sqnr();
    if (!Double.isNaN(sqnr)) {
      return sqnr;
    }
    var moments = new Moments();
    var window = new Window(expected.shape(), -1);
    while (window.advance()) {
      double[] one = window.of(expected);
      double[] other = window.of(found);
      for (int i = 0; i < window.count(); i++) {
        if (Double.isNaN(one[i]) && Double.isNaN(other[i])) {
          one[i] = 0;
          other[i] = 0;
        }
      }
      moments.add(one, other, window.count());
    }
    return moments.sqnr();
  }
}
