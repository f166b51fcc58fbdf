package dev.layerscope.compare.stats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.primitives.Doubles;
import com.google.common.primitives.Floats;
import dev.layerscope.Layerscope;
import dev.layerscope.api.Deviation;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

class BlockSumsTest {
  private static MemorySegment floats(double[] values) {
    return MemorySegment.ofArray(Floats.toArray(Doubles.asList(values)));
  }

  @Test
  void vectorsAndThePlainLoopAgreeToTheLastBit() {
    assertThat(Simd.load()).as("the Vector API is loaded").isTrue();
    Assumptions.assumeTrue(VectorBlockSums.fit(), "This processor has no vectors of 256 bits.");
    var random = new Random(1);
    for (int round = 0; round < 200; round++) {
      int length = random.nextInt(300);
      double[] references =
          random
              .doubles(length)
              .map(value -> (float) Math.scalb(value - 0.5, random.nextInt(40)))
              .toArray();
      double[] actuals =
          DoubleStream.of(references)
              .map(value -> (float) (value + random.nextGaussian()))
              .toArray();
      var plain = new double[BlockSums.LARGEST + BlockSums.WIDTH];
      var vectors = new double[plain.length];

      BlockSums.add(references, actuals, 0, length, plain);
      BlockSums.add(
          references,
          actuals,
          VectorBlockSums.fill(references, actuals, length, vectors),
          length,
          vectors);

      assertThat(vectors).isEqualTo(plain);

      int whole = length - length % BlockSums.WIDTH;
      VectorBlockSums.fill(floats(references), floats(actuals), whole, vectors);
      BlockSums.add(references, actuals, whole, length, vectors);
      assertThat(vectors).isEqualTo(plain);
    }
  }

  @Test
  void aTensorOfManyPartsHasTheFiguresOfOneLoop() {
    double[] references = new Random(2).doubles(300_001, -1, 1).toArray();
    double[] actuals = DoubleStream.of(references).map(value -> (float) value * 1.01).toArray();
    double[] errors =
        IntStream.range(0, actuals.length)
            .mapToDouble(i -> Math.abs(references[i] - actuals[i]))
            .toArray();

    Deviation found = Layerscope.deviation(Tensor.of(references), Tensor.of(actuals));

    assertThat(found.sqnr()).isCloseTo(40, within(1e-3));
    assertThat(found.l1()).isCloseTo(DoubleStream.of(errors).sum(), within(1e-8));
    assertThat(found.maxError()).isEqualTo(DoubleStream.of(errors).max().orElseThrow());
    assertThatThrownBy(
            () -> Layerscope.deviation(Tensor.of(new float[4], 2, 2), Tensor.of(new float[4])))
        .hasMessageContainingAll("[2, 2]", "[4]");
  }
}
