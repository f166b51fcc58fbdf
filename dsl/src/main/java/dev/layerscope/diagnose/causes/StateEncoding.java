package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * With integer inputs and outputs: a state whose codes are read in another encoding than their own.
 */
final class StateEncoding extends LayerCause {
  StateEncoding() {
    super("state-encoding", Trait.SPANS_STEPS);
  }

  /** Only the first such state is a suspect, and it stands for the others. */
  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    Network network = context.network();
    List<Node> misread =
        context.graph().nodes().stream()
            .filter(node -> node.isFed() && context.device().isPresent())
            .filter(node -> context.readers(node.result()).anyMatch(context::hasAlarm))
            .filter(node -> source(network, node).isPresent())
            .toList();
    if (misread.isEmpty()) {
      return List.of();
    }
    Node first = misread.getFirst();
    String source = source(network, first).orElseThrow();
    Encoding written = network.codedAs(source).orElseThrow();
    Encoding read = network.codedAs(first.result()).orElseThrow();
    Supplier<String> evidence =
        () ->
            "At step %s (%s), %s is read with the scale %s and the zero point %s. Step %s wrote its codes with %s and %s."
                .formatted(
                    context.graph().stepOf(first.name()),
                    context.graph().steps().methodOf(first.name()),
                    SampleSteps.plain(first.name()),
                    brief(read.scale()),
                    read.zeroPoint(),
                    context.graph().stepOf(source),
                    brief(written.scale()),
                    written.zeroPoint());
    Set<String> covers =
        misread.stream().flatMap(node -> context.withReaders(node.result())).collect(toSet());
    return List.of(new Suspect(first.result(), 0, true, evidence, Map.of(), covers));
  }

  /** An output that is fed into a state, and that has another encoding. */
  private static Optional<String> source(Network network, Node state) {
    Optional<Encoding> own = network.codedAs(state.result());
    return state.inputs().stream()
        .filter(
            name ->
                own.isPresent()
                    && network.codedAs(name).filter(one -> !one.equals(own.get())).isPresent())
        .findFirst();
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.RECIPE,
        "The host copies the codes as they are. Leave integerIo() out, or give the state one encoding with annotatedBy(...).",
        List.of());
  }
}
