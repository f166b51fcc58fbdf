package dev.layerscope.diagnose.causes;

import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;

/**
 * QNN compiles a linear whose weights have a scale for each block wrongly now and then, though the
 * graph is the same each time. It loses the bias, or gives wrong values. So an alarm at such a
 * linear has one workaround whatever its cause, and no alarm says nothing of the next lowering.
 */
public final class LinearsWithBlocks {
  private static final String WORKAROUND =
      "QNN compiles a linear with blocks wrongly in some lowerings, and has not done so to a convolution: lower it with(Lowering.linearAsConv()).";

  private LinearsWithBlocks() {}

  /** What avoids an alarm at a value, if such a linear computes it. */
  static Optional<String> workaround(DiagnosisContext context, String value) {
    return Optional.of(WORKAROUND).filter(_ -> isOne(context.network(), context.producer(value)));
  }

  /** A warning about those that have no alarm in this lowering. */
  public static Optional<String> note(DiagnosisContext context) {
    List<String> names =
        context.graph().nodes().stream()
            .filter(node -> isOne(context.network(), node) && !context.hasAlarm(node.result()))
            .map(node -> context.layer(node.result()).name())
            .toList();
    return names.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "The next lowering of this recipe may be wrong at %s. %s"
                .formatted(Numbers.some(names), WORKAROUND));
  }

  private static boolean isOne(Network network, Node node) {
    return node.is(OpKind.LINEAR)
        && network.readsBlocks(node)
        && network.partition(node).isPresent();
  }
}
