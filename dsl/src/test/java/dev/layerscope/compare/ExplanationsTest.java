package dev.layerscope.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.DeviceError;
import dev.layerscope.compare.stats.Residual;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The fits that tell a wrong encoding or layout from any other fault of the backend. */
class ExplanationsTest {
  private static final Encoding BYTES = new Encoding(0.05, 128, 0, 255);
  private final double[] values = new Random(1).doubles(4 * 16 * 16, -3, 3).toArray();

  private DeviceError judge(IntToDoubleFunction device) {
    Tensor expected = Tensor.of(values, 4, 16, 16);
    Tensor given =
        Tensor.of(
            IntStream.range(0, values.length)
                .mapToDouble(device)
                .map(value -> BYTES.value(BYTES.code(value)))
                .toArray(),
            4,
            16,
            16);
    return Limits.judge(
        "add", Residual.of(expected, given, BYTES, 0).tryAxes(expected, given, List.of()));
  }

  @Test
  void aWrongScaleAndZeroPointAreALine() {
    DeviceError error = judge(i -> 1.25 * values[i] + 3 * BYTES.scale());

    assertThat(error.line().orElseThrow().gain()).isCloseTo(1.25, within(0.005));
    assertThat(error.line().orElseThrow().offsetSteps()).isCloseTo(3, within(0.1));
    assertThat(error.axes()).isEmpty();
  }

  @Test
  void swappedAxesAreAPermutation() {
    DeviceError error = judge(i -> values[i / 256 * 256 + i % 16 * 16 + i / 16 % 16]);

    assertThat(error.axes()).containsExactly(0, 2, 1);
    assertThat(error.line()).isEmpty();
  }

  @Test
  void otherFaultsAreNeither() {
    assertThat(
            List.of(
                judge(i -> values[(i + 7) % values.length]),
                judge(_ -> 1),
                judge(i -> Math.tanh(values[i]))))
        .allMatch(
            error -> !error.withinLimits() && error.line().isEmpty() && error.axes().isEmpty());
  }
}
