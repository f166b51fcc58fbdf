package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.TaskScore;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class WhatIfTest {
  private static final Exported SMALL = Tools.export("small");

  private static Exported model(String factory) {
    return Tools.model(Tools.PYTHON_SOURCES.resolve("forecasts.py") + ":" + factory).export();
  }

  private static Report onHost(Exported model, Recipe recipe, CompareOption... options) {
    return model.quantize(recipe).compare(Tools.HTP, options);
  }

  /** Holds a what-if against the real quantization, and returns it. */
  @CanIgnoreReturnValue
  private static WhatIf assertForeseen(
      Exported model, Recipe from, Recipe to, CompareOption... options) {
    WhatIf forecast = onHost(model, from, options).whatIf(to);
    assertThat(forecast.recipe()).isEqualTo(to);
    assertThat(forecast.figure())
        .as("from %s to %s", from, to)
        .isCloseTo(onHost(model, to, options).results().figure(), within(0.3));
    return forecast;
  }

  @Test
  void aForecastTakesNoLoweringAndIsNearWhatOneGives() {
    Report report = Tools.compare(SMALL, Recipe.A8W8);
    for (Recipe recipe :
        List.of(Recipe.A8W8, Recipe.A16W8.observer(Observer.MIN_MAX), Recipe.A8W4)) {
      assertThat(Tools.stagesOf(() -> report.whatIf(recipe))).containsExactly("what-if");
      WhatIf forecast = report.whatIf(recipe);
      double real =
          SMALL.quantize(forecast.recipe()).compare(Tools.HTP).results().outputs().stream()
              .mapToDouble(output -> output.deviations().worstSample().orElseThrow().sqnr())
              .min()
              .orElseThrow();

      assertThat(forecast.figure()).as("%s", recipe).isCloseTo(real, within(1.5));
      assertThat(forecast.reached()).isEqualTo(forecast.figure() >= 20);
    }
  }

  @Test
  void withoutFittedBiasesABiasOverflowsAgain() {
    Exported model = Tools.faulty("dead_channel");
    WhatIf forecast = assertForeseen(model, Recipe.A16W8.fitBiases(), Recipe.A16W8);

    assertThat(forecast.figure()).isCloseTo(-1.0, within(0.1));
    assertThat(forecast.reached()).isFalse();
    assertThat(forecast.toString()).contains("A16W8.fitBiases() would give about 49.2 dB");
    assertThat(assertForeseen(model, Recipe.A16W8, Recipe.A16W8.fitBiases()).toString())
        .doesNotContain("32 bits");
  }

  @Test
  void tanhHasItsFixedRangeAt16BitsAlone() {
    Exported model = model("quiet_tanh");

    assertForeseen(model, Recipe.A16W8, Recipe.A8W8);
    assertForeseen(model, Recipe.A8W8, Recipe.A16W8);
  }

  @Test
  void anInfiniteMaskGrowsWithTheBits() {
    Exported model = Tools.faulty("masked_decay");

    assertForeseen(model, Recipe.A8W8, Recipe.A16W8);
    assertForeseen(model, Recipe.A16W8, Recipe.A8W8);
  }

  @Test
  void theStepsOfOneMethodShareTheirObservers() {
    assertForeseen(
        Tools.stateful("decoder"), Recipe.A16W8.observer(Observer.MIN_MAX), Recipe.A16W8);
  }

  @Test
  void theGapsOfADilatedTransposedKernelAreNotZeroInUnsignedWeights() {
    assertForeseen(Tools.export("reshaped_kernels"), Recipe.A8W8, Recipe.A16W8);
  }

  @Test
  void anUnquantizedLayerIsRoundedByItsReader() {
    assertForeseen(
        Tools.faulty("loud_before_relu"), Recipe.A8W8, Recipe.A8W8.unquantizedOps("conv2d"));
    assertForeseen(
        Tools.faulty("reshapes_after_dropout"), Recipe.A8W8, Recipe.A8W8.unquantized("linear"));
  }

  @Test
  void theCallsOfALayerShareItsBias() {
    assertForeseen(Tools.faulty("one_layer_twice"), Recipe.A8W8, Recipe.A16W16);
  }

  @Test
  void whatOnlyALoweringDecidesIsRefused() {
    Report twice = onHost(Tools.faulty("one_layer_twice"), Recipe.A8W8);
    Report encoder = onHost(model("encoder"), Recipe.A8W8);
    Report withCpu = onHost(Tools.asWritten("counts_on_the_cpu"), Recipe.A16W8);

    assertThatThrownBy(() -> twice.whatIf(Recipe.A8W8.atenNodes(Recipe.A16W8, "conv2d")))
        .hasMessageContaining("an input that is read at two widths");
    assertThatThrownBy(
            () -> encoder.whatIf(Recipe.A8W8.unquantizedOps("scaled_dot_product_attention")))
        .hasMessageContaining("an operator that ExecuTorch takes apart");
    assertThatThrownBy(() -> withCpu.whatIf(Recipe.A16W8.unquantized("linear")))
        .hasMessageContaining("between an unquantized node and the CPU");
  }

  @Test
  void everyCalibrationSampleCounts() {
    assertForeseen(model("loud_sample"), Recipe.A8W8, Recipe.A8W8.observer(Observer.MIN_MAX));
  }

  @Test
  void againstTheWeightsTheReferenceIsTheOtherRecipes() {
    assertForeseen(SMALL, Recipe.A8W8, Recipe.A8W4, new CompareOption.Reference(Side.WEIGHTS));
  }

  @Test
  void theHostIsSetAgainstTheHostAndTheDevicesErrorIsNamed() {
    Report report = Tools.compare(Tools.faulty("log_inside"), Recipe.A16W8);

    assertThat(report.whatIf(Recipe.A16W8).toString())
        .contains(
            "On the host, A16W8 would give about 49.7 dB in place of 49.7 dB",
            "the report has 0.1 dB on the device: the device's own error dominates");
    assertThat(Tools.compare(SMALL, Recipe.A8W8).whatIf(Recipe.A16W8).toString())
        .doesNotContain("device");
  }

  @Test
  void soItIsForATaskMetric() {
    var goal = new Goal(0.9, Optional.of(Tools.PYTHON_SOURCES.resolve("faults.py") + ":closeness"));
    Report report = Tools.compare(Tools.faulty("log_inside"), Recipe.A16W8, goal);
    TaskScore score = report.results().task().orElseThrow();
    String onHost = Numbers.brief(score.quantized());

    assertThat(report.whatIf(Recipe.A16W8).toString())
        .contains(
            "about %s in place of %s".formatted(onHost, onHost),
            "has %s on the device".formatted(Numbers.brief(score.device().orElseThrow())));
  }

  @Test
  void whatCannotBeForeseenIsRefused() {
    Report report = Tools.compare(SMALL, Recipe.A8W8);
    Report withHistograms = onHost(SMALL, Recipe.A8W8.observer(Observer.HISTOGRAM));

    assertThatThrownBy(() -> withHistograms.whatIf(Recipe.A16W8.observer(Observer.HISTOGRAM)))
        .hasMessageContaining("cannot foresee the ranges that a histogram would find");
    assertThatThrownBy(() -> report.whatIf(Recipe.A16W2))
        .hasMessageContainingAll("would not lower", "perChannelLinear()");
    assertThatThrownBy(() -> report.whatIf(Recipe.A8W8.unquantizedOps("absent")))
        .hasMessageContaining("No layer belongs to 'absent'");
    assertThatThrownBy(() -> report.whatIf(Recipe.FP16))
        .hasMessageContainingAll("cannot foresee", "quantize(FP16).compare(target)");
    assertThatThrownBy(() -> report.whatIf(Recipe.A8W8.modules(Recipe.A16W8, "absent")))
        .hasMessageContaining("No layer belongs to 'absent'");
  }
}
