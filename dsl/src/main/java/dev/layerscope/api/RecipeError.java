package dev.layerscope.api;

import java.util.OptionalDouble;
import java.util.stream.Stream;

/**
 * The recipe's own error at a layer whose inputs are float, in dB. Each part is absent where it
 * does not apply.
 *
 * @param weights with only the layer's constants quantized
 * @param rounding with only its result rounded
 * @param clipping with only its result clipped to the encoding's range
 * @param oneHop with only its result quantized: the worst of the result and of each consumer's
 */
public record RecipeError(
    OptionalDouble weights,
    OptionalDouble rounding,
    OptionalDouble clipping,
    OptionalDouble oneHop) {
  /** The lowest of the parts. */
  public OptionalDouble worst() {
    return Stream.of(weights, rounding, clipping, oneHop)
        .flatMapToDouble(OptionalDouble::stream)
        .min();
  }
}
