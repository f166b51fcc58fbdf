package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.layerscope.api.Blame;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.Variant;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Encoding;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/** A mask so large that the steps of the masked logits swallow the real ones. */
final class MaskConstant implements Cause {
  static final String ID = "mask-constant";
  private static final double UNCHANGED_DB = 60;
  private static final double USUAL_LIMIT = 64;

  @Override
  public String id() {
    return ID;
  }

  @Override
  public List<Site> sites(Case study) {
    return Masks.in(study).stream()
        .filter(mask -> study.range(mask.applied()).low() <= -100)
        .flatMap(
            mask ->
                study
                    .encoding(mask.applied())
                    .map(encoding -> site(study, mask, encoding))
                    .stream())
        .toList();
  }

  private static Site site(Case study, Masks.Mask mask, Encoding encoding) {
    var changes = new HashMap<String, Change>();
    mask.toSoftmax()
        .forEach(
            value ->
                study
                    .encoding(value)
                    .ifPresent(own -> changes.put(value, Change.Round.toSteps(own.scale()))));
    // An error in a logit is a relative error of the same size in its probability.
    double local = -20 * Math.log10(encoding.scale() / Math.sqrt(12));
    return new Site(
        mask.applied(),
        local,
        false,
        () ->
            "A mask of %s stretches the logits before %s to steps of %s, and one step changes a probability by a factor of %s."
                .formatted(
                    brief(study.range(mask.applied()).low()),
                    study.graph().users(mask.toSoftmax().getLast()).stream()
                            .anyMatch(Ops::isSoftmax)
                        ? "a softmax"
                        : "an exp",
                    brief(encoding.scale()),
                    brief(Math.exp(encoding.scale()))),
        changes,
        mask.carriers());
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    OptionalDouble harmless = limit(study, sites);
    double limit = harmless.orElse(USUAL_LIMIT);
    if (Masks.in(study).stream()
        .anyMatch(mask -> mask.isInput() && mask.applied().equals(top.value()))) {
      return new Fix(
          Blame.INPUT,
          "The mask comes with the samples. Give it as -%s, in calibration too."
              .formatted(brief(limit)),
          List.of());
    }
    if (limit >= -study.range(top.value()).low() / 2) {
      return new Fix(
          Blame.RECIPE,
          "The mask cannot be much smaller, so the logits need more bits.",
          Remedies.wider(study, Site.covered(sites)));
    }
    return new Fix(
        Blame.RECIPE,
        harmless.isPresent()
            ? "A mask of -%s does the same in float.".formatted(brief(limit))
            : "Any smaller mask changes the float outputs, as happens where a whole row is masked. Check that those rows do not matter.",
        List.of(new Remedy("Limit masks to -" + brief(limit), study.recipe().limitMasks(limit))));
  }

  /** See {@link Case#maskLimit}. */
  static OptionalDouble safeLimit(Case study) {
    List<Site> sites = new MaskConstant().sites(study);
    return sites.isEmpty() || Masks.in(study).stream().anyMatch(Masks.Mask::isInput)
        ? OptionalDouble.empty()
        : limit(study, sites);
  }

  /** A what-if as it would be with the masks cut to {@code -limit}. */
  static Variant limited(Case study, Variant variant, double limit) {
    Variant result = variant;
    for (Masks.Mask mask : Masks.in(study)) {
      result = result.without(mask.carriers(), study.graph());
      double span = limit + 2 * Math.max(0, study.range(mask.applied()).high());
      for (String value : mask.toSoftmax()) {
        if (variant.tensors().get(value) instanceof Change.Round(Encoding encoding)) {
          result =
              result.with(Map.of(value, Change.Round.toSteps(Math.scalb(span, -encoding.bits()))));
        }
      }
    }
    return result;
  }

  /** Twice the smallest power of two that leaves the float outputs as they are. */
  private static OptionalDouble limit(Case study, List<Site> sites) {
    List<Sample> samples = List.of(study.calibration().getFirst(), study.calibration().getLast());
    for (double limit = 8; limit <= 2048; limit *= 2) {
      var cut = new Change.Clip(-limit, Float.MAX_VALUE);
      Map<String, Change> cuts = Maps.toMap(Lists.transform(sites, Site::value), _ -> cut);
      if (study.lab().sqnr(study.lab().reference().with(cuts), samples) >= UNCHANGED_DB) {
        // The what-if sets a masked logit to -limit, while a real mask is added to it.
        double highest =
            sites.stream().mapToDouble(site -> study.range(site.value()).high()).max().orElse(0);
        return OptionalDouble.of(
            Math.pow(
                2, 1 + Math.ceil(Math.log(limit + Math.max(0, highest)) / Math.log(2) - 1e-9)));
      }
    }
    return OptionalDouble.empty();
  }
}
