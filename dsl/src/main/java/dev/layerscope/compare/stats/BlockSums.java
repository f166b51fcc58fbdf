package dev.layerscope.compare.stats;

import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Tensor;
import java.util.Arrays;

/**
 * The sums of a block of two tensors, in eight lanes: value {@code i} goes to lane {@code i % 8}.
 * The plain loop and the Vector API add in that same order, so they agree to the last bit, and
 * either may take any block.
 */
final class BlockSums {
  static final int WIDTH = 8;

  // Where the lanes of each sum start.
  static final int REFERENCE = 0;
  static final int ACTUAL = WIDTH;
  static final int PRODUCT = 2 * WIDTH;
  static final int NOISE = 3 * WIDTH;
  static final int ABSOLUTE = 4 * WIDTH;
  static final int LARGEST = 5 * WIDTH;

  private BlockSums() {}

  static double[] of(double[] references, double[] actuals, int length) {
    var lanes = new double[LARGEST + WIDTH];
    int done = Simd.isReady(length) ? VectorBlockSums.fill(references, actuals, length, lanes) : 0;
    // An infinity on both sides needs the plain loop's care.
    if (Double.isNaN(sum(lanes, ABSOLUTE))) {
      Arrays.fill(lanes, 0);
      done = 0;
    }
    add(references, actuals, done, length, lanes);
    return lanes;
  }

  /** The plain loop. {@code from} is a multiple of the width. Equal infinities add nothing. */
  static void add(double[] references, double[] actuals, int from, int to, double[] lanes) {
    for (int lane = 0; lane < WIDTH && from + lane < to; lane++) {
      double aa = lanes[REFERENCE + lane];
      double bb = lanes[ACTUAL + lane];
      double ab = lanes[PRODUCT + lane];
      double dd = lanes[NOISE + lane];
      double d1 = lanes[ABSOLUTE + lane];
      double max = lanes[LARGEST + lane];
      for (int i = from + lane; i < to; i += WIDTH) {
        double a = references[i];
        double b = actuals[i];
        double difference = Math.abs(a - b);
        if (!Double.isNaN(difference) || a != b) {
          aa += a * a;
          bb += b * b;
          ab += a * b;
          dd += difference * difference;
          d1 += difference;
          max = difference > max ? difference : max;
        }
      }
      lanes[REFERENCE + lane] = aa;
      lanes[ACTUAL + lane] = bb;
      lanes[PRODUCT + lane] = ab;
      lanes[NOISE + lane] = dd;
      lanes[ABSOLUTE + lane] = d1;
      lanes[LARGEST + lane] = max;
    }
  }

  /** The lanes of a window's values, which need no buffer if they are floats in files. */
  static double[] of(Window window, Tensor reference, Tensor actual) {
    int length = window.count();
    if (isMappedFloats(reference)
        && isMappedFloats(actual)
        && length % WIDTH == 0
        && Simd.isReady(length)) {
      var lanes = new double[LARGEST + WIDTH];
      long start = window.start() * Float.BYTES;
      VectorBlockSums.fill(
          reference.bytes().asSlice(start), actual.bytes().asSlice(start), length, lanes);
      if (!Double.isNaN(sum(lanes, ABSOLUTE))) {
        return lanes;
      }
    }
    return of(window.of(reference), window.of(actual), length);
  }

  /** One kind of memory only, or the compiler would not inline the loads. */
  private static boolean isMappedFloats(Tensor tensor) {
    return tensor.dtype() == DType.FLOAT32 && tensor.bytes().isMapped();
  }

  static double sum(double[] lanes, int start) {
    double sum = 0;
    for (int lane = 0; lane < WIDTH; lane++) {
      sum += lanes[start + lane];
    }
    return sum;
  }

  static double largest(double[] lanes) {
    double largest = 0;
    for (int lane = 0; lane < WIDTH; lane++) {
      largest = lanes[LARGEST + lane] > largest ? lanes[LARGEST + lane] : largest;
    }
    return largest;
  }
}
