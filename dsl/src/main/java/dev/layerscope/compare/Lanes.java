package dev.layerscope.compare;

import java.util.Arrays;

/**
 * The sums of a block of two tensors, in four lanes: value {@code i} goes to lane {@code i % 4}.
 * The plain loop and the Vector API add in that same order, so they agree to the last bit, and
 * either may take any block.
 */
final class Lanes {
  static final int WIDTH = 4;

  // Where the lanes of each sum start.
  static final int REFERENCE = 0;
  static final int ACTUAL = WIDTH;
  static final int PRODUCT = 2 * WIDTH;
  static final int NOISE = 3 * WIDTH;
  static final int ABSOLUTE = 4 * WIDTH;
  static final int LARGEST = 5 * WIDTH;

  private Lanes() {}

  static double[] of(double[] references, double[] actuals, int length) {
    var lanes = new double[LARGEST + WIDTH];
    int done = Simd.isReady(length) ? VectorLanes.fill(references, actuals, length, lanes) : 0;
    // An infinity on both sides needs the plain loop's care.
    if (Double.isNaN(sum(lanes, ABSOLUTE))) {
      Arrays.fill(lanes, 0);
      done = 0;
    }
    add(references, actuals, done, length, lanes);
    return lanes;
  }

  /**
   * The plain loop, from a multiple of the width on. Where both hold the same infinity, they agree.
   */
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

  static double sum(double[] lanes, int start) {
    return (lanes[start] + lanes[start + 1]) + (lanes[start + 2] + lanes[start + 3]);
  }

  static double largest(double[] lanes) {
    return Math.max(
        Math.max(lanes[LARGEST], lanes[LARGEST + 1]),
        Math.max(lanes[LARGEST + 2], lanes[LARGEST + 3]));
  }
}
