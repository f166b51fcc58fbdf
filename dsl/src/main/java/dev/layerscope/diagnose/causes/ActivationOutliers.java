package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static dev.layerscope.text.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.RecipeError;
import dev.layerscope.finding.Remedy;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** A few large values that leave the bulk of a tensor, or whole channels, only a few codes. */
final class ActivationOutliers extends LayerCause {
  private static final double FEW_STEPS = 4;
  private static final double HIDDEN_DB = 15;

  ActivationOutliers() {
    super("activation-outliers", Trait.SPREADS);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    // A mask is no outlier, whether or not it is a finding.
    Set<String> masks = Suspect.covered(new MaskConstant().suspects(context));
    return context
        .rounded()
        .filter(value -> !masks.contains(value))
        .flatMap(value -> suspect(context, value).stream())
        .toList();
  }

  private static Optional<Suspect> suspect(DiagnosisContext context, String value) {
    Layer layer = context.layer(value);
    Encoding encoding = layer.info().encoding().orElseThrow();
    RecipeError error = layer.recipeError();
    double rounding = error.rounding().orElse(Double.POSITIVE_INFINITY);
    double median = layer.medianSteps().orElse(Double.POSITIVE_INFINITY);
    Map<String, TensorEdit> changes = Map.of(value, TensorEdit.Round.toSteps(encoding.scale()));
    // The error at the next layer (one hop) includes clipping, which is another cause.
    boolean hurtsReader =
        rounding - error.oneHop().orElse(rounding) >= HIDDEN_DB
            && error.clipping().orElse(rounding) >= rounding;
    boolean crushed = crushesTheBulk(context, value);
    if (!crushed && !hurtsReader) {
      return Optional.empty();
    }
    List<Layer.Channel> destroyed =
        crushed
            ? ChannelImbalance.destroyedInAnOutput(context, value, encoding.scale())
            : List.of();
    double local = error.oneHop().orElse(rounding);
    Supplier<String> evidence =
        () ->
            "Values up to %s make the step %s, while the median magnitude is %s. Rounding leaves the tensor at %s%s.%s"
                .formatted(
                    brief(context.range(value).magnitude()),
                    brief(encoding.scale()),
                    brief(median * encoding.scale()),
                    decibels(rounding),
                    hurtsReader ? ", but a layer that reads it at " + decibels(local) : "",
                    destroyed.isEmpty()
                        ? ""
                        : " It destroys " + ChannelImbalance.describe(destroyed));
    Set<String> covers = Set.copyOf(context.structure().sharers(value));
    return Optional.of(new Suspect(value, local, !destroyed.isEmpty(), evidence, changes, covers));
  }

  static boolean crushesTheBulk(DiagnosisContext context, String value) {
    return context.layer(value).medianSteps().orElse(Double.POSITIVE_INFINITY) < FEW_STEPS;
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    List<Remedy> wider = Remedies.wider(context, Suspect.covered(suspects));
    List<String> near =
        suspects.stream().map(Suspect::value).flatMap(context::withReaders).toList();
    var bits =
        new Advice(
            Blame.RECIPE,
            wider.isEmpty()
                ? "Even 16 bits are too few: leave these layers and their readers on the CPU, or scale the large channels down."
                : "Give these layers and their readers 16-bit activations.",
            Remedies.either(wider, Remedies.inFloat(context, near)));
    return new TuningAdvice(context, bits).forChannels(suspects.stream().map(Suspect::value));
  }
}
