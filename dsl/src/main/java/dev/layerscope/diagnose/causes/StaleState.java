package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A step that reads another state than the one before it wrote. */
final class StaleState extends LayerCause {

  StaleState() {
    super("stale-state", Trait.SPANS_STEPS);
  }

  /** Only the first stale state is a suspect, since every later step starts from a wrong one. */
  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    List<Node> stale =
        context.graph().nodes().stream()
            .filter(node -> node.kind() == Node.Kind.STATE)
            .filter(node -> signs(context, node).findAny().isPresent())
            .toList();
    if (stale.isEmpty()) {
      return List.of();
    }
    Node first = stale.getFirst();
    Set<String> covers =
        stale.stream()
            .flatMap(node -> Stream.concat(Stream.of(node.name()), signs(context, node)))
            .collect(toSet());
    Layer sign = context.layer(signs(context, first).findFirst().orElseThrow());
    double sqnr = sign.deviceError().orElseThrow().sqnr();
    Supplier<String> evidence = () -> evidence(context, stale, sign);
    return List.of(new Suspect(first.name(), sqnr, true, evidence, Map.of(), covers));
  }

  /**
   * The alarm at a state; or, if the dump has no copy of it, those at its readers that nothing else
   * explains as well.
   */
  private static Stream<String> signs(DiagnosisContext context, Node state) {
    if (context.layer(state.name()).deviceError().isPresent()) {
      return Stream.of(state.name()).filter(context::hasAlarm);
    }
    return context
        .readers(state.name())
        .filter(reader -> startsUndefined(context, state) || isRightAtAnotherStep(context, reader))
        .filter(context::hasAlarm);
  }

  private static boolean startsUndefined(DiagnosisContext context, Node state) {
    return !context.recipe().options().stateOnCpu()
        && context.graph().steps().isFirstOfItsMethod(SampleSteps.indexOf(state.name()));
  }

  /**
   * Whether the reader's operator reads some state without an alarm. All methods are searched,
   * since one method may have been called only once, or only on a stale state.
   */
  private static boolean isRightAtAnotherStep(DiagnosisContext context, String reader) {
    String op = context.layer(reader).info().op();
    return context.graph().nodes().stream()
        .filter(node -> node.kind() == Node.Kind.STATE)
        .flatMap(node -> context.readers(node.name()))
        .map(context::layer)
        .filter(other -> other.info().op().equals(op))
        .anyMatch(other -> other.deviceError().isPresent() && other.alarm().isEmpty());
  }

  private static String evidence(DiagnosisContext context, List<Node> stale, Layer sign) {
    Node first = stale.getFirst();
    SampleSteps steps = context.graph().steps();
    Function<String, String> step =
        name -> "step %s (%s)".formatted(SampleSteps.indexOf(name), steps.methodOf(name));
    String source = first.inputs().getFirst();
    List<String> later =
        stale.stream()
            .map(node -> SampleSteps.indexOf(node.name()))
            .distinct()
            .skip(1)
            .map(String::valueOf)
            .toList();
    return "At %s, the buffer %s is not %s: %s%s.%s"
        .formatted(
            step.apply(first.name()),
            first.origin().module(),
            context.graph().computes(source)
                ? "what " + step.apply(source) + " wrote"
                : "its initial value",
            sign.info().where().equals("state") ? "" : "its reader " + sign.name() + " is off, by ",
            sign.alarm().orElseThrow(),
            later.isEmpty() ? "" : " A state is wrong again at step " + Numbers.some(later) + ".");
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    if (!context.graph().outputPositions(top.value()).isEmpty()) {
      return new Advice(
          Blame.BACKEND,
          "Lowering drops a clone, so the program returns the buffer itself, and then overwrites it. Return a value that is computed from it.",
          List.of());
    }
    return context.recipe().options().stateOnCpu()
        ? new Advice(
            Blame.BACKEND,
            "The runtime lost a write. Pass the state in and out of the model, and report the program with writePte(file).",
            List.of())
        : new Advice(
            Blame.BACKEND,
            "A buffer inside QNN starts with arbitrary contents, and each method has its own. Let the runtime hold it.",
            List.of(new Remedy("Keep the state on the CPU", context.recipe().stateOnCpu())));
  }
}
