package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;
import static dev.layerscope.io.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.RecipeError;
import dev.layerscope.compare.Change;
import dev.layerscope.io.Numbers;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A few large values that leave the bulk of a tensor, or whole channels, only a few codes. */
final class ActivationOutliers implements Cause {
  private static final double FEW_STEPS = 4;
  private static final double HIDDEN_DB = 15;

  @Override
  public String id() {
    return "activation-outliers";
  }

  @Override
  public boolean spreads() {
    return true;
  }

  @Override
  public List<Site> sites(Case study) {
    // A mask is no outlier, whether or not it is a finding.
    Set<String> masks = Site.covered(new MaskConstant().sites(study));
    return study
        .rounded()
        .filter(value -> !masks.contains(value))
        .flatMap(value -> site(study, value).stream())
        .toList();
  }

  private static Optional<Site> site(Case study, String value) {
    Layer layer = study.layer(value);
    Encoding encoding = layer.info().encoding().orElseThrow();
    RecipeError error = layer.recipeError();
    double rounding = error.rounding().orElse(Double.POSITIVE_INFINITY);
    double median = layer.medianSteps().orElse(Double.POSITIVE_INFINITY);
    Map<String, Change> changes = Map.of(value, Change.Round.toSteps(encoding.scale()));
    // One hop includes clipping, which is another cause.
    boolean hurtsReader =
        rounding - error.oneHop().orElse(rounding) >= HIDDEN_DB
            && error.clipping().orElse(rounding) >= rounding;
    boolean crushed = crushesTheBulk(study, value);
    if (!crushed && !hurtsReader) {
      return Optional.empty();
    }
    List<Layer.Channel> destroyed =
        crushed ? ChannelImbalance.destroyedInAnOutput(study, value, encoding.scale()) : List.of();
    return Optional.of(
        new Site(
            value,
            error.oneHop().orElse(rounding),
            !destroyed.isEmpty(),
            () ->
                "Values up to %s make the step %s, while the median magnitude is %s. Rounding leaves the tensor at %s%s.%s"
                    .formatted(
                        brief(study.range(value).magnitude()),
                        brief(encoding.scale()),
                        brief(median * encoding.scale()),
                        decibels(rounding),
                        hurtsReader
                            ? ", but a layer that reads it at "
                                + decibels(error.oneHop().orElseThrow())
                            : "",
                        destroyed.isEmpty()
                            ? ""
                            : " It destroys %s, such as channel %s."
                                .formatted(
                                    Numbers.count(destroyed.size(), "output channel"),
                                    destroyed.getFirst().index())),
            changes,
            Set.copyOf(study.lab().structure().sharers(value))));
  }

  static boolean crushesTheBulk(Case study, String value) {
    return study.layer(value).medianSteps().orElse(Double.POSITIVE_INFINITY) < FEW_STEPS;
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    List<Remedy> wider = Remedies.wider(study, Site.covered(sites));
    return new Fix(
        Blame.RECIPE,
        wider.isEmpty()
            ? "Even 16 bits are too few: leave these layers and their readers on the CPU, or scale the large channels down."
            : "Give these layers and their readers 16-bit activations.",
        Remedies.either(
            wider,
            Remedies.inFloat(
                study,
                sites.stream()
                    .map(Site::value)
                    .flatMap(value -> Stream.concat(Stream.of(value), study.readers(value)))
                    .toList())));
  }
}
