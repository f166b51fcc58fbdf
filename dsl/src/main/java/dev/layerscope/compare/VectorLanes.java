package dev.layerscope.compare;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;

/** {@link Lanes} with the Vector API. Only {@link Simd} knows whether this class can be loaded. */
final class VectorLanes {
  private static final VectorSpecies<Double> FOUR = DoubleVector.SPECIES_256;

  private VectorLanes() {}

  /** Whether the processor has vectors that wide. If not, they would be emulated, slowly. */
  static boolean fit() {
    return DoubleVector.SPECIES_PREFERRED.length() >= Lanes.WIDTH;
  }

  /**
   * Fills the lanes from as many whole vectors as there are, and returns how many values that is.
   */
  static int fill(double[] references, double[] actuals, int length, double[] lanes) {
    DoubleVector aa = DoubleVector.zero(FOUR);
    DoubleVector bb = aa;
    DoubleVector ab = aa;
    DoubleVector dd = aa;
    DoubleVector d1 = aa;
    DoubleVector max = aa;
    int end = FOUR.loopBound(length);
    for (int i = 0; i < end; i += Lanes.WIDTH) {
      DoubleVector a = DoubleVector.fromArray(FOUR, references, i);
      DoubleVector b = DoubleVector.fromArray(FOUR, actuals, i);
      DoubleVector difference = a.sub(b).abs();
      aa = aa.add(a.mul(a));
      bb = bb.add(b.mul(b));
      ab = ab.add(a.mul(b));
      dd = dd.add(difference.mul(difference));
      d1 = d1.add(difference);
      max = max.blend(difference, max.lt(difference));
    }
    aa.intoArray(lanes, Lanes.REFERENCE);
    bb.intoArray(lanes, Lanes.ACTUAL);
    ab.intoArray(lanes, Lanes.PRODUCT);
    dd.intoArray(lanes, Lanes.NOISE);
    d1.intoArray(lanes, Lanes.ABSOLUTE);
    max.intoArray(lanes, Lanes.LARGEST);
    return end;
  }
}
