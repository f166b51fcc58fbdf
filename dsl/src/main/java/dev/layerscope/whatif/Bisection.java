package dev.layerscope.whatif;

import java.util.function.IntPredicate;

/** Searches a test that fails up to some number and holds from there on. */
public final class Bisection {
  private Bisection() {}

  /** The first number from 0 for which the test holds. It is taken to hold for {@code last}. */
  public static int first(int last, IntPredicate holds) {
    int low = 0;
    int high = last;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (holds.test(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
}
