package dev.layerscope.compare.stats;

import dev.layerscope.api.Range;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/** How large a layer's float values are: their range, and their median in steps. */
public final class Magnitudes {
  // Counts by the power of two of a magnitude in steps, from 2^-OCTAVES on.
  private static final int OCTAVES = 32;

  private final long[] counts = new long[2 * OCTAVES];
  private double low = Double.POSITIVE_INFINITY;
  private double high = Double.NEGATIVE_INFINITY;

  public void add(Window window, Tensor exact, @Nullable Encoding encoding) {
    double[] values = window.of(exact);
    double perStep = encoding == null ? 0 : 1 / encoding.scale();
    for (int i = 0; i < window.count(); i++) {
      double value = values[i];
      if (Double.isFinite(value)) {
        low = value < low ? value : low;
        high = value > high ? value : high;
        if (value * perStep != 0) {
          counts[
              Math.clamp(
                  Math.getExponent(value * perStep) + (long) OCTAVES, 0, counts.length - 1)]++;
        }
      }
    }
  }

  public void merge(Magnitudes other) {
    low = Math.min(low, other.low);
    high = Math.max(high, other.high);
    Arrays.setAll(counts, i -> counts[i] + other.counts[i]);
  }

  /** The range of the finite values. */
  public Optional<Range> range() {
    return low <= high ? Optional.of(new Range(low, high)) : Optional.empty();
  }

  /** The median magnitude of the values that are not zero, interpolated within an octave. */
  public OptionalDouble medianSteps() {
    double left = Arrays.stream(counts).sum() / 2.0;
    for (int i = 0; left > 0; i++) {
      if (counts[i] >= left) {
        return OptionalDouble.of(Math.pow(2, i - OCTAVES + left / counts[i]));
      }
      left -= counts[i];
    }
    return OptionalDouble.empty();
  }
}
