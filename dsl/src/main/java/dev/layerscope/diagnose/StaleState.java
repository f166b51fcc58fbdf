package dev.layerscope.diagnose;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Steps;
import dev.layerscope.io.Numbers;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** A step that reads another state than the one before it wrote. */
final class StaleState implements Cause {
  static final String ID = "stale-state";

  @Override
  public String id() {
    return ID;
  }

  /** Only the first is a site: every later step starts from a state that is wrong already. */
  @Override
  public List<Site> sites(Case study) {
    List<Node> stale =
        study.graph().nodes().stream()
            .filter(
                node -> node.kind() == Node.Kind.STATE && signs(study, node).findAny().isPresent())
            .toList();
    if (stale.isEmpty()) {
      return List.of();
    }
    Node first = stale.getFirst();
    Set<String> covers =
        stale.stream()
            .flatMap(node -> Stream.concat(Stream.of(node.name()), signs(study, node)))
            .collect(toSet());
    Layer sign = study.layer(signs(study, first).findFirst().orElseThrow());
    return List.of(
        new Site(
            first.name(),
            sign.deviceError().orElseThrow().sqnr(),
            true,
            () -> evidence(study, stale, sign),
            Map.of(),
            covers));
  }

  /**
   * The alarm at a state; or, if the dump has no copy of it, those at its readers that nothing else
   * explains as well.
   */
  private static Stream<String> signs(Case study, Node state) {
    Stream<String> suspects =
        study.layer(state.name()).deviceError().isPresent()
            ? Stream.of(state.name())
            : study
                .readers(state.name())
                .filter(
                    reader -> startsUndefined(study, state) || isRightAtAnotherStep(study, reader));
    return suspects.filter(value -> study.layer(value).alarm().isPresent());
  }

  private static boolean startsUndefined(Case study, Node state) {
    return !study.recipe().options().stateOnCpu()
        && study.graph().steps().isFirstOfItsMethod(Steps.indexOf(state.name()));
  }

  /** In any method, since a method may have been called but once, or only on a stale state. */
  private static boolean isRightAtAnotherStep(Case study, String reader) {
    String op = study.layer(reader).info().op();
    return study.graph().nodes().stream()
        .filter(node -> node.kind() == Node.Kind.STATE)
        .flatMap(node -> study.readers(node.name()))
        .map(study::layer)
        .anyMatch(
            other ->
                other.info().op().equals(op)
                    && other.deviceError().isPresent()
                    && other.alarm().isEmpty());
  }

  private static String evidence(Case study, List<Node> stale, Layer sign) {
    Node first = stale.getFirst();
    Steps steps = study.graph().steps();
    Function<String, String> step =
        name -> "step %s (%s)".formatted(Steps.indexOf(name), steps.methodOf(name));
    String source = first.inputs().getFirst();
    List<String> later =
        stale.stream()
            .map(node -> Steps.indexOf(node.name()))
            .distinct()
            .skip(1)
            .map(String::valueOf)
            .toList();
    return "At %s, the buffer %s is not %s: %s%s.%s"
        .formatted(
            step.apply(first.name()),
            first.origin().module(),
            study.graph().computes(source)
                ? "what " + step.apply(source) + " wrote"
                : "its initial value",
            sign.info().where().equals("state") ? "" : "its reader " + sign.name() + " is off, by ",
            sign.alarm().orElseThrow(),
            later.isEmpty() ? "" : " A state is wrong again at step " + Numbers.some(later) + ".");
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    if (!study.graph().outputPositions(top.value()).isEmpty()) {
      return new Fix(
          Blame.BACKEND,
          "Lowering drops a clone, so the program returns the buffer itself, and then overwrites it. Return a value that is computed from it.",
          List.of());
    }
    return study.recipe().options().stateOnCpu()
        ? new Fix(
            Blame.BACKEND,
            "The runtime lost a write. Pass the state in and out of the model, and report the program with writePte(file).",
            List.of())
        : new Fix(
            Blame.BACKEND,
            "A buffer inside QNN starts with arbitrary contents, and each method has its own. Let the runtime hold it.",
            List.of(new Remedy("Keep the state on the CPU", study.recipe().stateOnCpu())));
  }
}
