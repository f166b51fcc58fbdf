package dev.layerscope.report;

import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.graph.OpKind;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;

/** Orders layers by the error that they add themselves. Cumulative error would blame the last. */
public final class Ranking {
  private Ranking() {}

  /** Those beyond the device's limits first, then by the lowest of their own errors in dB. */
  public static List<Layer> worstFirst(List<Layer> layers) {
    return layers.stream()
        .sorted(
            Comparator.comparing((Layer layer) -> layer.alarm().isEmpty())
                .thenComparingDouble(layer -> ownError(layer).orElse(Double.POSITIVE_INFINITY)))
        .toList();
  }

  /**
   * The SQNR of what a layer adds itself, if any of that is measured. NaN counts as minus infinity.
   */
  public static OptionalDouble ownError(Layer layer) {
    DoubleStream device = layer.deviceError().stream().mapToDouble(DeviceError::sqnr);
    // Within its limits, the device's error is rounding noise, and the recipe's is what counts.
    DoubleStream candidates =
        layer.alarm().isPresent()
            ? device
            : DoubleStream.concat(recipeError(layer).stream(), device);
    return candidates.map(own -> Double.isNaN(own) ? Double.NEGATIVE_INFINITY : own).findFirst();
  }

  /**
   * The worst of the recipe's own errors. A reshape that keeps its input's encoding only repeats
   * that layer's.
   */
  public static OptionalDouble recipeError(Layer layer) {
    return layer.recipeError().oneHop().isEmpty()
            && OpKind.is(layer.info().op(), OpKind.RESHAPE, OpKind.PERMUTE, OpKind.EXPAND)
        ? OptionalDouble.empty()
        : layer.recipeError().worst();
  }
}
