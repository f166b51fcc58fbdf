package dev.layerscope.compare;

import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.walk.HostEvaluator;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import dev.layerscope.worker.Torch.Reading;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Runs one node from F's inputs again: with quantized constants, and with each input rounded. */
final class RecipeProbe {
  private final Node node;
  private final List<Reading> withQuantizedWeights;
  private final Map<String, Reading> hops = new LinkedHashMap<>();

  /** Queues the readings. The other methods may be called after the next flush. */
  RecipeProbe(Operators operators, Structure structure, HostEvaluator exact, Node node) {
    this.node = node;
    Network network = operators.network();

    IntFunction<Handle> quantizedWeights =
        slot -> {
          String name = node.inputs().get(slot);
          return network.isQuantizedConstant(name)
              ? operators.constant(name, true)
              : exact.get(name);
        };
    withQuantizedWeights =
        node.inputs().stream().anyMatch(network::isQuantizedConstant)
            ? read(operators, node, quantizedWeights)
            : List.of();

    Value result = node.outputs().getFirst();
    for (String input : node.inputs()) {
      Optional<String> owner = structure.encodingOwner(input);
      if (owner.isEmpty()
          || !result.isFloat()
          || owner.equals(structure.encodingOwner(result.name()))
          || hops.containsKey(owner.get())) {
        continue;
      }
      Encoding encoding = network.encoding(network.graph().value(input)).orElseThrow();
      IntFunction<Handle> onlyThisRounded =
          slot -> {
            String name = node.inputs().get(slot);
            return structure.encodingOwner(name).equals(owner)
                ? operators.round(exact.get(name), encoding, network.type(name).dtype())
                : exact.get(name);
          };
      hops.put(owner.get(), read(operators, node, onlyThisRounded).getFirst());
    }
  }

  /** Runs the node and queues a reading of each result. The worker keeps none of the tensors. */
  private static List<Reading> read(Operators operators, Node node, IntFunction<Handle> operand) {
    Torch torch = operators.torch();
    var readings = new ArrayList<Reading>();
    torch.scopedRun(
        () -> operators.run(node, operand).forEach(result -> readings.add(torch.read(result))));
    return readings;
  }

  /** The node's {@code position}th output, if it has quantized constants. */
  @Nullable Tensor withQuantizedWeights(int position) {
    return withQuantizedWeights.isEmpty()
        ? null
        : withQuantizedWeights.get(position).tensor().orElse(null);
  }

  /** Adds to each rounded layer what its rounding does to {@code exact}, the first output. */
  void addHops(Statistics statistics, Tensor exact) {
    for (var hop : hops.entrySet()) {
      Tensor effect = hop.getValue().tensor().orElse(null);
      if (effect != null) {
        statistics.layer(hop.getKey()).addHop(node.name(), Moments.of(exact, effect));
      }
    }
  }
}
