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
        .flatMap(
            node ->
                context
                    .encoding(node.result())
                    .flatMap(encoding -> suspect(context, node, encoding))
                    .stream())
        .toList();
  }

  private static Optional<Suspect> suspect(DiagnosisContext context, Node node, Encoding encoding) {
    String value = node.result();
    List<String> slices =
        node.inputs().stream()
            .filter(
                input -> context.graph().computes(input) && context.range(input).magnitude() > 0)
            .toList();
    double whole = context.range(value).magnitude();
    ToDoubleFunction<String> steps = slice -> context.range(slice).magnitude() / encoding.scale();
    Optional<String> railed =
        slices.stream()
            .filter(
                slice ->
                    encoding.code(context.range(slice).low())
                            == encoding.code(context.range(slice).high())
                        && steps.applyAsDouble(slice) > FEW_STEPS
                        && (context.range(slice).low() > encoding.value((double) encoding.max())
                            || context.range(slice).high()
                                < encoding.value((double) encoding.min())))
            .filter(
                _ ->
                    slices.stream()
                        .anyMatch(other -> context.range(other).magnitude() * WIDELY <= whole))
            .findFirst();
    Optional<String> crushed =
        slices.stream()
            .min(Comparator.comparingDouble(steps))
            .filter(
                slice ->
                    steps.applyAsDouble(slice) < FEW_STEPS
                        && context.range(slice).magnitude() * WIDELY <= whole);
    return railed
        .or(() -> crushed)
        .map(
            slice -> {
              Set<String> sharing = sharing(context, node, encoding);
              Range range = context.range(slice);
              double codes = encoding.code(range.high()) - encoding.code(range.low()) + 1;
              return new Suspect(
                  value,
                  20 * Math.log10(codes),
                  railed.isPresent() || steps.applyAsDouble(slice) < DESTROYED_STEPS,
                  () ->
                      "Slice %s, from %s, spans %s to %s, but the whole reaches %s. In steps of %s it %s."
                          .formatted(
                              node.inputs().indexOf(slice),
                              context.layer(slice).name(),
                              brief(range.low()),
                              brief(range.high()),
                              brief(whole),
                              brief(encoding.scale()),
                              railed.isPresent()
                                  ? "lies beyond the last code"
                                  : "has " + Numbers.count((long) codes, "code")),
                  Map.of(value, new TensorEdit.Round(encoding)),
                  sharing);
            });
  }

  /**
   * The inputs that were given the concat's range, and the values after it that keep that range.
   */
  private static Set<String> sharing(DiagnosisContext context, Node node, Encoding encoding) {
    Predicate<String> isAsCoarse =
        name ->
            context.graph().computes(name)
                && context
                    .encoding(name)
                    .filter(
                        own ->
                            own.scale() >= encoding.scale() / 2
                                && own.scale() <= encoding.scale() * 2)
                    .isPresent();
    var sharing =
        new HashSet<>(
            context.downstream(
                node.result(),
                next ->
                    !next.is(OpKind.CONVOLUTION, OpKind.LINEAR) && isAsCoarse.test(next.result())));
    Structure structure = context.structure();
    node.inputs().stream()
        .filter(isAsCoarse)
        .forEach(
            input ->
                sharing.addAll(structure.sharers(structure.encodingOwner(input).orElse(input))));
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
