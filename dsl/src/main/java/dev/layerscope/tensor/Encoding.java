package dev.layerscope.tensor;

import java.util.Locale;

/**
 * How a quantized tensor stores values: {@code value = (code - zeroPoint) * scale}.
 *
 * @param scale the size of one step
 * @param zeroPoint the code of zero
 * @param min the lowest code
 * @param max the highest code
 */
public record Encoding(double scale, long zeroPoint, long min, long max) {
  public Encoding {
    if (!Double.isFinite(scale) || scale <= 0 || min >= max) {
      throw new IllegalArgumentException(
          "An encoding needs a finite, positive scale and min below max; got scale %s and codes %s..%s"
              .formatted(scale, min, max));
    }
  }

  /** The bits that a code needs. */
  public int bits() {
    return Long.SIZE - Long.numberOfLeadingZeros(max - min);
  }

  /** The nearest code to {@code value}; NaN for NaN. */
  public double code(double value) {
    double code = Math.rint(value / scale) + zeroPoint;
    return code < (double) min ? (double) min : code > (double) max ? (double) max : code;
  }

  /** The value that {@code code} stands for. */
  public double value(double code) {
    return (code - zeroPoint) * scale;
  }

  @Override
  public String toString() {
    return String.format(Locale.ROOT, "%d-bit scale=%.4g zero=%d", bits(), scale, zeroPoint);
  }
}
