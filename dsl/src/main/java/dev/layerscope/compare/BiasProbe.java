package dev.layerscope.compare;

import com.google.common.collect.Lists;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Tells whether the device computed a layer as if it had no bias. */
final class BiasProbe {
  private static final int BIAS = 2;

  private BiasProbe() {}

  /** Whether, on this sample, the replay fails with the bias and passes without it. */
  static boolean isLost(Operators operators, Sample sample, MatchedDump dump, Node node) {
    Network network = operators.network();
    if (!(Ops.isConvolution(node) || Ops.isLinear(node)) || node.inputs().size() <= BIAS) {
      return false;
    }
    Torch torch = operators.torch();
    Value value = node.outputs().getFirst();
    var lane = new DeviceLane(operators, sample, dump);
    var readings = new ArrayList<Torch.Reading>();
    Lane.walk(
        operators,
        List.of(lane),
        reached -> {
          if (!reached.equals(node)) {
            return true;
          }
          Torch.Handle zeros = torch.apply("aten.zeros_like.default", lane.operand(node, BIAS));
          Stream.of(
                  lane.get(value),
                  lane.replays(node, value).getFirst(),
                  operators
                      .run(node, slot -> slot == BIAS ? zeros : lane.operand(node, slot))
                      .getFirst())
              .map(torch::read)
              .forEach(readings::add);
          return false;
        });
    torch.flush();
    List<Tensor> tensors = Lists.transform(readings, reading -> reading.require(value.name()));
    Encoding grid = network.encoding(value).orElse(null);
    int channels = Ops.isLinear(node) ? value.type().rank() - 1 : 1;
    Predicate<Tensor> passes =
        replay ->
            Limits.judge(
                    node.op(),
                    Residual.of(replay, tensors.getFirst(), grid, channels),
                    Allowance.of(network, node, value))
                .withinLimits();
    return !passes.test(tensors.get(1)) && passes.test(tensors.get(2));
  }
}
