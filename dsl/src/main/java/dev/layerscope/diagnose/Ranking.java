package dev.layerscope.diagnose;

import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import java.util.Comparator;
import java.util.List;

/** Orders layers by the error that they add themselves. Cumulative error would blame the last. */
public final class Ranking {
  private Ranking() {}

  /** Those beyond the device's limits first, then by the lowest of their own errors in dB. */
  public static List<Layer> worstFirst(List<Layer> layers) {
    return layers.stream()
        .sorted(
            Comparator.comparing((Layer layer) -> layer.alarm().isEmpty())
                .thenComparingDouble(Ranking::ownDecibels))
        .toList();
  }

  private static double ownDecibels(Layer layer) {
    double device = layer.deviceError().map(DeviceError::sqnr).orElse(Double.POSITIVE_INFINITY);
    // Within its limits, the device's error is rounding noise, and the recipe's is what counts.
    double own = layer.alarm().isPresent() ? device : layer.recipeError().worst().orElse(device);
    return Double.isNaN(own) ? Double.NEGATIVE_INFINITY : own;
  }
}
