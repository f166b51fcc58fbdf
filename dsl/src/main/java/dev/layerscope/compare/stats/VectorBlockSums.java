package dev.layerscope.compare.stats;

import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * {@link BlockSums} with the Vector API: in one pass with 512 bits, and in two with 256. Only
 * {@link Simd} knows whether this class can be loaded. The loop is written twice, since vectors
 * that pass through a call may end up on the heap.
 */
final class VectorBlockSums {
  private static final boolean WIDE = DoubleVector.SPECIES_PREFERRED.length() >= BlockSums.WIDTH;
  private static final VectorSpecies<Double> DOUBLES =
      WIDE ? DoubleVector.SPECIES_512 : DoubleVector.SPECIES_256;
  private static final VectorSpecies<Float> FLOATS =
      WIDE ? FloatVector.SPECIES_256 : FloatVector.SPECIES_128;

  private VectorBlockSums() {}

  /** Whether the processor has vectors that wide. If not, they would be emulated, slowly. */
  static boolean fit() {
    return DoubleVector.SPECIES_PREFERRED.length() >= DOUBLES.length();
  }

  /** Fills the lanes from as many whole rows as there are, and returns how many values that is. */
  static int fill(double[] references, double[] actuals, int length, double[] lanes) {
    int end = length - length % BlockSums.WIDTH;
    for (int lane = 0; lane < BlockSums.WIDTH; lane += DOUBLES.length()) {
      DoubleVector aa = DoubleVector.zero(DOUBLES);
      DoubleVector bb = aa;
      DoubleVector ab = aa;
      DoubleVector dd = aa;
      DoubleVector d1 = aa;
      DoubleVector max = aa;
      for (int i = lane; i < end; i += BlockSums.WIDTH) {
        DoubleVector a = DoubleVector.fromArray(DOUBLES, references, i);
        DoubleVector b = DoubleVector.fromArray(DOUBLES, actuals, i);
        DoubleVector difference = a.sub(b).abs();
        aa = aa.add(a.mul(a));
        bb = bb.add(b.mul(b));
        ab = ab.add(a.mul(b));
        dd = dd.add(difference.mul(difference));
        d1 = d1.add(difference);
        max = max.blend(difference, max.lt(difference));
      }
      aa.intoArray(lanes, BlockSums.REFERENCE + lane);
      bb.intoArray(lanes, BlockSums.ACTUAL + lane);
      ab.intoArray(lanes, BlockSums.PRODUCT + lane);
      dd.intoArray(lanes, BlockSums.NOISE + lane);
      d1.intoArray(lanes, BlockSums.ABSOLUTE + lane);
      max.intoArray(lanes, BlockSums.LARGEST + lane);
    }
    return end;
  }

  /**
   * The same from the bytes of {@code length} floats, a multiple of the width. A product of two
   * floats is exact as a double, so fusing it with the sum changes no bit.
   */
  static void fill(MemorySegment references, MemorySegment actuals, int length, double[] lanes) {
    for (int lane = 0; lane < BlockSums.WIDTH; lane += DOUBLES.length()) {
      DoubleVector aa = DoubleVector.zero(DOUBLES);
      DoubleVector bb = aa;
      DoubleVector ab = aa;
      DoubleVector dd = aa;
      DoubleVector d1 = aa;
      DoubleVector max = aa;
      for (int i = lane; i < length; i += BlockSums.WIDTH) {
        long at = (long) i * Float.BYTES;
        var a =
            (DoubleVector)
                FloatVector.fromMemorySegment(FLOATS, references, at, ByteOrder.LITTLE_ENDIAN)
                    .convertShape(VectorOperators.F2D, DOUBLES, 0);
        var b =
            (DoubleVector)
                FloatVector.fromMemorySegment(FLOATS, actuals, at, ByteOrder.LITTLE_ENDIAN)
                    .convertShape(VectorOperators.F2D, DOUBLES, 0);
        DoubleVector difference = a.sub(b).abs();
        aa = a.fma(a, aa);
        bb = b.fma(b, bb);
        ab = a.fma(b, ab);
        dd = dd.add(difference.mul(difference));
        d1 = d1.add(difference);
        max = max.blend(difference, max.lt(difference));
      }
      aa.intoArray(lanes, BlockSums.REFERENCE + lane);
      bb.intoArray(lanes, BlockSums.ACTUAL + lane);
      ab.intoArray(lanes, BlockSums.PRODUCT + lane);
      dd.intoArray(lanes, BlockSums.NOISE + lane);
      d1.intoArray(lanes, BlockSums.ABSOLUTE + lane);
      max.intoArray(lanes, BlockSums.LARGEST + lane);
    }
  }
}
