package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Range;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Structure;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.TensorEdit;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;

/** A concatenation whose one encoding cannot serve all of its slices. */
final class ConcatRange extends LayerCause {
  private static final double DESTROYED_STEPS = 1.5;
  private static final double FEW_STEPS = 64;
  private static final double WIDELY = 8;

  ConcatRange() {
    super("concat-range", Trait.SHOWS_BEFORE_LOWERING);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return context.graph().nodes().stream()
        .filter(one -> one.is(OpKind.CONCAT))
        .filter(node -> context.encoding(node.result()).isPresent())
        .flatMap(node -> suspect(context, node).stream())
        .toList();
  }

  private static Optional<Suspect> suspect(DiagnosisContext context, Node node) {
    String value = node.result();
    Encoding encoding = context.encoding(value).orElseThrow();
    List<String> slices =
        node.inputs().stream()
            .filter(
                input -> context.graph().computes(input) && context.range(input).magnitude() > 0)
            .toList();
    double whole = context.range(value).magnitude();
    ToDoubleFunction<String> steps = input -> context.range(input).magnitude() / encoding.scale();
    Predicate<String> isSmall = input -> context.range(input).magnitude() * WIDELY <= whole;
    Optional<String> saturated =
        slices.stream()
            .filter(input -> steps.applyAsDouble(input) > FEW_STEPS)
            .filter(input -> isSaturated(context.range(input), encoding))
            .filter(_ -> slices.stream().anyMatch(isSmall))
            .findFirst();
    Optional<String> crushed =
        slices.stream()
            .min(Comparator.comparingDouble(steps))
            .filter(input -> steps.applyAsDouble(input) < FEW_STEPS && isSmall.test(input));
    String slice = saturated.or(() -> crushed).orElse(null);
    if (slice == null) {
      return Optional.empty();
    }
    Range range = context.range(slice);
    double codes = encoding.code(range.high()) - encoding.code(range.low()) + 1;
    Supplier<String> evidence =
        () ->
            "Slice %s, from %s, spans %s to %s, but the whole reaches %s. In steps of %s it %s."
                .formatted(
                    node.inputs().indexOf(slice),
                    context.layer(slice).name(),
                    brief(range.low()),
                    brief(range.high()),
                    brief(whole),
                    brief(encoding.scale()),
                    saturated.isPresent()
                        ? "lies beyond the last code"
                        : "has " + Numbers.count((long) codes, "code"));
    boolean certain = saturated.isPresent() || steps.applyAsDouble(slice) < DESTROYED_STEPS;
    Map<String, TensorEdit> changes = Map.of(value, new TensorEdit.Round(encoding));
    Set<String> covers = sharing(context, node, encoding);
    return Optional.of(
        new Suspect(value, 20 * Math.log10(codes), certain, evidence, changes, covers));
  }

  /** Whether a range lies wholly beyond the first or the last code of an encoding. */
  private static boolean isSaturated(Range range, Encoding encoding) {
    return encoding.code(range.low()) == encoding.code(range.high())
        && (range.low() > encoding.value((double) encoding.max())
            || range.high() < encoding.value((double) encoding.min()));
  }

  /** The inputs that were given the concat's range, and the later values that keep it. */
  private static Set<String> sharing(DiagnosisContext context, Node node, Encoding encoding) {
    Predicate<Encoding> hasLikeScale =
        own -> own.scale() >= encoding.scale() / 2 && own.scale() <= encoding.scale() * 2;
    Predicate<String> isAsCoarse =
        name ->
            context.graph().computes(name)
                && context.encoding(name).filter(hasLikeScale).isPresent();
    Predicate<Node> keepsRange =
        next -> !next.is(OpKind.CONVOLUTION, OpKind.LINEAR) && isAsCoarse.test(next.result());
    var sharing = new HashSet<>(context.downstream(node.result(), keepsRange));
    Structure structure = context.structure();
    node.inputs().stream()
        .filter(isAsCoarse)
        .forEach(input -> sharing.addAll(structure.sharers(structure.ownerOrSelf(input))));
    return sharing;
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.RECIPE,
        "Give the concat 16 bits or leave it on the CPU; or scale the slices alike, or return them apart.",
        Remedies.either(
            Remedies.wider(context, Suspect.covered(suspects)),
            Remedies.inFloat(context, Lists.transform(suspects, Suspect::value))));
  }
}
