package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.toCollection;

import dev.layerscope.api.DeviceError;
import dev.layerscope.compare.Allowance;
import dev.layerscope.compare.Limits;
import dev.layerscope.compare.stats.Residual;
import dev.layerscope.compare.walk.DeviceReplay;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** A convolution or a linear that the device computes without its bias. */
final class LostBias extends BackendCause {
  private static final int BIAS = 2;

  LostBias() {
    super("lost-bias");
  }

  /** The values whose replay on the worst sample fails with the bias, and passes without it. */
  @Override
  List<String> candidates(DiagnosisContext context, List<String> alarmed) {
    Set<Node> left =
        alarmed.stream()
            .filter(value -> !context.isHandover(value))
            .map(context.graph()::producer)
            .filter(
                node -> node.is(OpKind.CONVOLUTION, OpKind.LINEAR) && node.inputs().size() > BIAS)
            .collect(toCollection(HashSet::new));
    var found = new ArrayList<String>();
    if (!left.isEmpty() && context.device().isPresent()) {
      Operators operators = context.whatIfs().operators();
      var evaluator =
          new DeviceReplay(
              operators, context.worstSample(), context.device().get().worstDump().get());
      GraphEvaluator.walk(
          operators,
          List.of(evaluator),
          node -> {
            if (left.remove(node) && isLost(operators, evaluator, node)) {
              found.add(node.result());
            }
            return !left.isEmpty();
          });
    }
    return found;
  }

  private static boolean isLost(Operators operators, DeviceReplay evaluator, Node node) {
    Torch torch = operators.torch();
    Network network = operators.network();
    Value value = node.outputs().getFirst();
    Torch.Handle zeros = torch.apply("aten.zeros_like.default", evaluator.operand(node, BIAS));
    Torch.Reading device = torch.read(evaluator.get(value));
    Torch.Reading with = torch.read(evaluator.replays(node, value).getFirst());
    List<Torch.Handle> unbiased =
        operators.run(node, slot -> slot == BIAS ? zeros : evaluator.operand(node, slot));
    Torch.Reading without = torch.read(unbiased.getFirst());
    torch.flush();
    Encoding grid = network.encoding(value).orElse(null);
    int channels = node.is(OpKind.LINEAR) ? value.type().rank() - 1 : 1;
    String name = value.name();
    Predicate<Torch.Reading> passes =
        replay -> {
          Residual residual =
              Residual.of(replay.require(name), device.require(name), grid, channels);
          return Limits.judge(node.op(), residual, Allowance.of(network, node, value))
              .withinLimits();
        };
    return !passes.test(with) && passes.test(without);
  }

  @Override
  Optional<String> explain(DiagnosisContext context, String value, DeviceError error) {
    return Optional.of(" Replayed without its bias, it matches.");
  }
}
