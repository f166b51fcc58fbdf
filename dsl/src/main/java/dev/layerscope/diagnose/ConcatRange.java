package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Range;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.Structure;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.io.Numbers;
import dev.layerscope.tensor.Encoding;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;

/** A concatenation whose one encoding cannot serve all of its slices. */
final class ConcatRange implements Cause {
  private static final double DESTROYED_STEPS = 1.5;
  private static final double FEW_STEPS = 64;
  private static final double WIDELY = 8;

  @Override
  public String id() {
    return "concat-range";
  }

  @Override
  public List<Site> sites(Case study) {
    return study.graph().nodes().stream()
        .filter(Ops::isConcat)
        .flatMap(
            node ->
                study
                    .encoding(node.outputs().getFirst().name())
                    .flatMap(encoding -> site(study, node, encoding))
                    .stream())
        .toList();
  }

  private static Optional<Site> site(Case study, Node node, Encoding encoding) {
    String value = node.outputs().getFirst().name();
    List<String> slices =
        node.inputs().stream()
            .filter(input -> study.graph().computes(input) && study.range(input).magnitude() > 0)
            .toList();
    double whole = study.range(value).magnitude();
    ToDoubleFunction<String> steps = slice -> study.range(slice).magnitude() / encoding.scale();
    Optional<String> railed =
        slices.stream()
            .filter(
                slice ->
                    encoding.code(study.range(slice).low())
                            == encoding.code(study.range(slice).high())
                        && steps.applyAsDouble(slice) > FEW_STEPS
                        && (study.range(slice).low() > encoding.value((double) encoding.max())
                            || study.range(slice).high() < encoding.value((double) encoding.min())))
            .filter(
                _ ->
                    slices.stream()
                        .anyMatch(other -> study.range(other).magnitude() * WIDELY <= whole))
            .findFirst();
    Optional<String> crushed =
        slices.stream()
            .min(Comparator.comparingDouble(steps))
            .filter(
                slice ->
                    steps.applyAsDouble(slice) < FEW_STEPS
                        && study.range(slice).magnitude() * WIDELY <= whole);
    return railed
        .or(() -> crushed)
        .map(
            slice -> {
              Set<String> sharing = sharing(study, node, encoding);
              Range range = study.range(slice);
              double codes = encoding.code(range.high()) - encoding.code(range.low()) + 1;
              return new Site(
                  value,
                  20 * Math.log10(codes),
                  railed.isPresent() || steps.applyAsDouble(slice) < DESTROYED_STEPS,
                  () ->
                      "Slice %s, from %s, spans %s to %s, but the whole reaches %s. In steps of %s it %s."
                          .formatted(
                              node.inputs().indexOf(slice),
                              study.layer(slice).name(),
                              brief(range.low()),
                              brief(range.high()),
                              brief(whole),
                              brief(encoding.scale()),
                              railed.isPresent()
                                  ? "lies beyond the last code"
                                  : "has " + Numbers.count((long) codes, "code")),
                  Map.of(value, new Change.Round(encoding)),
                  sharing);
            });
  }

  /**
   * The inputs that were given the concat's range, and the values after it that keep that range.
   */
  private static Set<String> sharing(Case study, Node node, Encoding encoding) {
    Predicate<String> isAsCoarse =
        name ->
            study.graph().computes(name)
                && study
                    .encoding(name)
                    .filter(
                        own ->
                            own.scale() >= encoding.scale() / 2
                                && own.scale() <= encoding.scale() * 2)
                    .isPresent();
    var sharing =
        new HashSet<>(
            study.downstream(
                node.outputs().getFirst().name(),
                next ->
                    !Ops.isConvolution(next)
                        && !Ops.isLinear(next)
                        && isAsCoarse.test(next.outputs().getFirst().name())));
    Structure structure = study.lab().structure();
    node.inputs().stream()
        .filter(isAsCoarse)
        .forEach(
            input ->
                sharing.addAll(structure.sharers(structure.encodingOwner(input).orElse(input))));
    return sharing;
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.RECIPE,
        "Give the concat 16 bits or leave it on the CPU; or scale the slices alike, or return them apart.",
        Remedies.either(
            Remedies.wider(study, Site.covered(sites)),
            Remedies.inFloat(study, Lists.transform(sites, Site::value))));
  }
}
