package dev.layerscope.compare;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.compare.stats.Residual;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.Optional;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Faults planted in an otherwise healthy result, which is off by one step now and then. */
class LimitsTest {
  private static final int CHANNELS = 64;
  private static final int SIZE = CHANNELS * 100;

  /** {@code fault} takes a position and the right value, in steps. */
  private static Optional<String> alarm(
      String op, int bits, double scale, DoubleBinaryOperator fault) {
    var encoding = new Encoding(scale, 1L << (bits - 1), 0, (1L << bits) - 1);
    var random = new Random(bits);
    double[] steps = random.doubles(SIZE).map(x -> (x - 0.5) * (1 << bits) / 2).toArray();
    double[] device =
        IntStream.range(0, SIZE)
            .mapToDouble(
                i ->
                    Math.rint(fault.applyAsDouble(i, steps[i]) + random.nextGaussian() * 0.05)
                        * scale)
            .toArray();
    Tensor expected =
        Tensor.of(DoubleStream.of(steps).map(x -> x * scale).toArray(), 100, CHANNELS);
    return Limits.judge(op, Residual.of(expected, Tensor.of(device, 100, CHANNELS), encoding, 1))
        .alarm();
  }

  private static String conv(int bits, DoubleBinaryOperator fault) {
    return alarm("convolution", bits, 0.1, fault).orElse("none");
  }

  @Test
  void atEightBits() {
    assertThat(conv(8, (_, x) -> x)).isEqualTo("none");
    assertThat(conv(8, (_, x) -> x + 2)).startsWith("RMS");
    assertThat(conv(8, (i, x) -> i == 9 ? x + 6 : x)).startsWith("maximum");
    assertThat(conv(8, (_, x) -> x * 1.02)).matches("gain off by (1\\.9|2)[.\\d]*% \\(limit 1\\)");
    assertThat(conv(8, (i, x) -> i % CHANNELS == 5 ? x + 3 : x)).startsWith("a channel's mean");
  }

  @Test
  void atSixteenBits() {
    assertThat(conv(16, (_, x) -> x + 3)).isEqualTo("none");
    assertThat(conv(16, (_, x) -> x * 1.02)).startsWith("RMS");
    assertThat(conv(16, (_, x) -> x * 1.002)).matches("gain off by .* steps \\(limit 4\\)");
    assertThat(alarm("gelu", 16, 0.1, (_, x) -> x * 1.002)).isEmpty();
  }

  @Test
  void softmaxIsMeasuredInStepsOfTheUnitRange() {
    DoubleBinaryOperator noise = (i, x) -> x + (i % 3 - 1) * 6;

    assertThat(alarm("_softmax", 8, 0.1 / 256, noise)).isEmpty();
    assertThat(alarm("_softmax", 8, 1.0 / 256, noise)).isPresent();
    assertThat(alarm("sigmoid", 8, 0.1 / 256, noise)).isPresent();
  }

  @ParameterizedTest
  @CsvSource({
    "-Infinity, -65504, true",
    "-3.4e38, -131008, true",
    "-Infinity, 65504, false",
    "3240000, 65536, false"
  })
  void aSaturatedMaskIsNoErrorButAnOverflowIs(double expected, double device, boolean healthy) {
    Residual residual =
        Residual.of(
            Tensor.of(new double[] {1, expected}), Tensor.of(new double[] {1, device}), null, -1);

    assertThat(Limits.judge("pad", residual).withinLimits()).isEqualTo(healthy);
  }

  @ParameterizedTest
  @CsvSource({"1.001, true", "1.01, false", "NaN, false"})
  void floatsAreJudgedInDecibels(double device, boolean healthy) {
    Residual residual =
        Residual.of(Tensor.of(new double[] {1}), Tensor.of(new double[] {device}), null, -1);

    assertThat(Limits.judge("add", residual).withinLimits()).isEqualTo(healthy);
  }
}
