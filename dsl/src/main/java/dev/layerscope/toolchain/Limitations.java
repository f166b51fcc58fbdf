package dev.layerscope.toolchain;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.io.Numbers;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** What cannot be combined in one program, with the way on for each. */
final class Limitations {
  private Limitations() {}

  static void checkBefore(Plan plan, Plan.Purpose purpose) {
    ExportedModel model = plan.model();
    boolean tapped = purpose == Plan.Purpose.DUMP && plan.form().taps().isPresent();
    if (!model.isOneCall() && plan.recipe().options().training().isPresent()) {
      throw new LayerscopeException(
          "Cannot train a model that has state, steps or another method than forward. Train it in its factory, and quantize it afterwards.");
    }
    if (!model.isOneCall() && tapped) {
      throw new LayerscopeException(
          "Cannot tap a model that has state, steps or another method than forward. Compare it where it can dump: on the emulator or in RPC mode, without onlinePrepare().");
    }
    if (Demands.has(plan.target(), "integerIo") && (tapped || !model.state().isEmpty())) {
      throw new LayerscopeException(
          "integerIo() would turn %s into codes too. Leave one of the two out."
              .formatted(tapped ? "the taps" : "the state"));
    }
  }

  static void checkAfter(Plan plan, Network network) {
    List<String> refused =
        network.graph().nodes().stream()
            .filter(
                node ->
                    Stream.ofNullable(network.placement().fallbacks().get(node.name()))
                        .flatMap(fallback -> fallback.said().stream())
                        .anyMatch(
                            line ->
                                line.toLowerCase(Locale.ROOT).matches(".*(static dim|dynamic).*")))
            .map(Node::name)
            .toList();
    if (plan.model().isDynamic() && !refused.isEmpty()) {
      throw new LayerscopeException(
          "QNN takes %s only with fixed shapes, as it does most operators. Export without dynamic(...) and pad the samples, or leave that on the CPU with onCpu(...)."
              .formatted(Numbers.some(refused)));
    }
    network.placement().coded().keySet().stream()
        .sorted()
        .filter(network.graph()::computes)
        .flatMap(
            value ->
                Stream.concat(
                    Stream.of(network.graph().producer(value)),
                    network.graph().users(value).stream()))
        .filter(node -> node.kind() != Node.Kind.INPUT && network.partition(node).isEmpty())
        .findFirst()
        .ifPresent(
            node -> {
              throw new LayerscopeException(
                  "With integerIo(), %s would take codes for values: it is on the CPU, at an input or an output. See program.partitions() for the reason, without the option."
                      .formatted(node.name()));
            });
  }
}
