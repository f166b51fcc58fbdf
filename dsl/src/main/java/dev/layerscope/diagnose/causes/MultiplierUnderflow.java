package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.api.DeviceError;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A convolution or a linear with 16-bit activations whose requantization multiplier is too small
 * for HTP in some channels. That multiplier is the input's scale times the weights', over the
 * result's. Trained and pruned networks often have such channels, with weights that are all but
 * zero.
 */
final class MultiplierUnderflow extends BackendCause {

  MultiplierUnderflow() {
    super("multiplier-underflow", Trait.NEEDS_FITTED_BIASES);
  }

  @Override
  Optional<String> explain(DiagnosisContext context, String value, DeviceError error) {
    return context.weights().stream()
        .filter(weights -> weights.hasChannels() && weights.node().result().equals(value))
        .findFirst()
        .flatMap(weights -> explain(context, weights));
  }

  private static Optional<String> explain(DiagnosisContext context, Weights weights) {
    String value = weights.node().result();
    Encoding input = context.network().encoding(weights.node(), 0).orElse(null);
    Encoding result = context.encoding(value).orElse(null);
    if (input == null || result == null || context.isNarrow(value)) {
      return Optional.empty();
    }
    Grid grid = weights.grid();
    int exponent = -Short.SIZE - Math.max(grid.bits(), Byte.SIZE);
    double least = Math.scalb(result.scale() / input.scale(), exponent);
    double[] biases = weights.biases();
    // HTP is right about a channel whose weights and bias are all zeros.
    int[] under =
        IntStream.range(0, weights.channels())
            .filter(one -> grid.scale(one) < least)
            .filter(
                one ->
                    weights.magnitude(one) > grid.scale(one) / 2
                        || (one < biases.length && biases[one] != 0))
            .toArray();
    if (under.length == 0) {
      return Optional.empty();
    }
    return Optional.of(
        " The weights are all but zero in %s of %s. In channel %s their scale is %s. Under %s, the requantization multiplier is below 2^%s, and HTP gives wrong codes."
            .formatted(
                under.length,
                Numbers.count(weights.channels(), "channel"),
                under[0],
                brief(grid.scale(under[0])),
                brief(least),
                exponent));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    Advice general = super.advice(context, top, suspects);
    if (context.recipe().options().fitBiases()) {
      return general;
    }
    var widened = new Remedy("Widen the smallest weight scales", context.recipe().fitBiases());
    return new Advice(
        Blame.BACKEND,
        "Widen the scales of those weights, which costs no accuracy.",
        Remedies.either(List.of(widened), general.remedies()));
  }
}
