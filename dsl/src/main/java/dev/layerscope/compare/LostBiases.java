package dev.layerscope.compare;

import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.toolchain.Torch;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Finds the layers that the device computed as if they had no bias. */
final class LostBiases {
  private static final int BIAS = 2;

  private LostBiases() {}

  /**
   * Those of {@code names} whose replay, on this sample, fails with the bias and passes without it.
   */
  static Set<String> among(
      Set<String> names, Operators operators, Sample sample, MatchedDump dump) {
    Set<Node> left =
        names.stream()
            .map(operators.network().graph()::producer)
            .filter(
                node ->
                    (Ops.isConvolution(node) || Ops.isLinear(node)) && node.inputs().size() > BIAS)
            .collect(Collectors.toCollection(HashSet::new));
    var found = new HashSet<String>();
    if (!left.isEmpty()) {
      var lane = new DeviceLane(operators, sample, dump);
      Lane.walk(
          operators,
          List.of(lane),
          node -> {
            if (left.remove(node) && isLost(operators, lane, node)) {
              found.add(node.outputs().getFirst().name());
            }
            return !left.isEmpty();
          });
    }
    return found;
  }

  private static boolean isLost(Operators operators, DeviceLane lane, Node node) {
    Torch torch = operators.torch();
    Network network = operators.network();
    Value value = node.outputs().getFirst();
    Torch.Handle zeros = torch.apply("aten.zeros_like.default", lane.operand(node, BIAS));
    Torch.Reading device = torch.read(lane.get(value));
    Torch.Reading with = torch.read(lane.replays(node, value).getFirst());
    Torch.Reading without =
        torch.read(
            operators
                .run(node, slot -> slot == BIAS ? zeros : lane.operand(node, slot))
                .getFirst());
    torch.flush();
    Encoding grid = network.encoding(value).orElse(null);
    int channels = Ops.isLinear(node) ? value.type().rank() - 1 : 1;
    Predicate<Torch.Reading> passes =
        replay ->
            Limits.judge(
                    node.op(),
                    Residual.of(
                        replay.require(value.name()), device.require(value.name()), grid, channels),
                    Allowance.of(network, node, value))
                .withinLimits();
    return !passes.test(with) && passes.test(without);
  }
}
