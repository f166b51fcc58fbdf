package dev.layerscope.api;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.TreeMap;

/**
 * One row of a report, with all samples merged.
 *
 * @param info what the layer is
 * @param deviations the cumulative error
 * @param deviceError the device's own error
 * @param recipeError the recipe's own error
 * @param worstChannel the channel of D, or else of Q, that is furthest from the reference
 * @param codesUsed how many different codes D, or else Q, holds
 * @param range F's lowest and highest finite value
 * @param medianSteps the median magnitude of F's values that are not zero, in steps
 * @param nonFinite how many values of each side are NaN or infinite
 * @param metrics the users' metrics, by column name
 * @param unmeasured why a number that the run should give is missing
 */
public record Layer(
    LayerInfo info,
    Deviations deviations,
    Optional<DeviceError> deviceError,
    RecipeError recipeError,
    Optional<Channel> worstChannel,
    OptionalInt codesUsed,
    Optional<Range> range,
    OptionalDouble medianSteps,
    Map<Side, NonFinite> nonFinite,
    Map<String, Double> metrics,
    Optional<String> unmeasured) {
  /** A position along an axis, and its SQNR in dB. */
  public record Channel(int axis, long index, double sqnr) {}

  /** Counts of values. */
  public record NonFinite(long nan, long infinite) {}

  public Layer {
    nonFinite = Collections.unmodifiableMap(new TreeMap<>(nonFinite));
    metrics = Collections.unmodifiableMap(new LinkedHashMap<>(metrics));
  }

  public String name() {
    return info.name();
  }

  /** Which limit the device's own error is beyond, if any. */
  public Optional<String> alarm() {
    return deviceError.flatMap(DeviceError::alarm);
  }
}
