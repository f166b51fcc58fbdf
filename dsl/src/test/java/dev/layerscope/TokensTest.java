package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.primitives.Doubles;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.api.Side;
import dev.layerscope.compare.TokenMetric;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tech.tablesaw.api.Row;

/** The figures of a language model, on a saved run. */
class TokensTest {
  private static double[] probabilities(double[] logits) {
    double sum = Arrays.stream(logits).map(Math::exp).sum();
    return Arrays.stream(logits).map(logit -> Math.exp(logit) / sum).toArray();
  }

  @Test
  void aRowHasTheChoicesTheMarginAndTheDivergenceOfItsLogits() {
    Report report = SavedRun.MASSIVE_VALUES.compare();
    LayerView logits = report.layer(report.results().outputs().get(2).layer()).sample(1);
    double[] exact = probabilities(logits.values(Side.FLOAT).toArray());
    double[] rounded = probabilities(logits.values(Side.QUANTIZED).toArray());
    double[] sorted = Arrays.stream(exact).sorted().toArray();

    // Each sample has six positions, of which the first three are of one step.
    Row row = report.tokens().row(6 + 4);

    assertThat(List.of(row.getLong("sample"), row.getLong("position"), row.getLong("step")))
        .containsExactly(1L, 4L, 2L);
    assertThat(row.getString("float")).isEqualTo("" + Doubles.indexOf(exact, Doubles.max(exact)));
    assertThat(row.getString("quantized"))
        .isEqualTo("" + Doubles.indexOf(rounded, Doubles.max(rounded)));
    assertThat(row.getDouble("margin")).isCloseTo(Math.log(sorted[23] / sorted[22]), within(1e-9));
    assertThat(row.getDouble("KL"))
        .isPositive()
        .isCloseTo(
            IntStream.range(0, 24)
                .mapToDouble(i -> exact[i] * Math.log(exact[i] / rounded[i]))
                .sum(),
            within(1e-9));
  }

  @Test
  void agreementIsTheDefaultGoalAndTheFirstDifferenceIsMarked() {
    Report report = SavedRun.HEAD_ROUNDING.compare();
    List<String> marks = report.tokens().stringColumn("differs").asList();

    assertThat(report.results().figure())
        .isEqualTo(Collections.frequency(marks, "") / 24.0)
        .isLessThan(0.9);
    assertThat(marks.stream().filter(mark -> !mark.isEmpty()).toList())
        .startsWith("first")
        .containsOnlyOnce("first");
    assertThat(report.toString()).contains("The agreement of the tokens is", "the goal is 90.0%");
  }

  @Test
  void lowerIsBetterInKlAndPerplexity() {
    double kl = SavedRun.MASSIVE_VALUES.compare().tokens().doubleColumn("KL").mean();

    assertThat(SavedRun.MASSIVE_VALUES.compare(Layerscope.atMost(1.01 * kl, "kl")).findings())
        .isEmpty();
    assertThat(SavedRun.MASSIVE_VALUES.compare(Layerscope.atMost(0.99 * kl, "kl")).findings())
        .isNotEmpty();
    assertThat(SavedRun.MASSIVE_VALUES.compare(Layerscope.atMost(2, "perplexity")).toString())
        .contains("reaches at most 2 in perplexity");
  }

  @ParameterizedTest
  @CsvSource({
    "AGREEMENT, 0.8, 0.9, 6.02",
    "AGREEMENT, 0.95, 0.9, 0",
    "AGREEMENT, 0.99, 1, 20",
    "KL, -0.04, -0.02, 3.01",
    "PERPLEXITY, -1.21, -1.1, 3.01",
    "PERPLEXITY, -0.98, -1.1, 0"
  })
  void aMissedGoalSaysHowMuchNoiseMustGo(
      TokenMetric metric, double score, double least, double decibels) {
    assertThat(metric.excessDb(score, Layerscope.atLeast(least, metric.name())))
        .isCloseTo(decibels, within(0.01));
  }

  @Test
  void aGoalThatMeansNothingIsRefused() {
    assertThatThrownBy(() -> Layerscope.atMost(0.03, "perplexity"))
        .hasMessageContaining("atMost(1.03");
    assertThatThrownBy(() -> Layerscope.atMost(0.1, "agreement"))
        .hasMessageContaining("use atLeast");
    assertThatThrownBy(() -> CompareRequest.of(Layerscope.atLeast(0.02, "kl")))
        .hasMessageContaining("atMost(0.02");
    assertThatThrownBy(() -> CompareRequest.of(Layerscope.atLeast(90, "agreement")))
        .hasMessageContaining("a share of the tokens");
  }
}
