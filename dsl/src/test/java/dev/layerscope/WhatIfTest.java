package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class WhatIfTest {
  private final Exported model = Tools.export("small");
  private final Report report = Tools.compare(model, Recipe.A8W8);

  @Test
  void aForecastTakesNoLoweringAndIsNearWhatOneGives() {
    for (Recipe recipe :
        List.of(Recipe.A8W8, Recipe.A16W8.observer(Observer.MIN_MAX), Recipe.A8W4)) {
      assertThat(Tools.stagesOf(() -> report.whatIf(recipe))).containsExactly("what-if");
      WhatIf forecast = report.whatIf(recipe);
      double real =
          model.quantize(forecast.recipe()).compare(Tools.HTP).results().outputs().stream()
              .mapToDouble(output -> output.deviations().worstSample().orElseThrow().sqnr())
              .min()
              .orElseThrow();

      assertThat(forecast.figure()).as("%s", recipe).isCloseTo(real, within(1.5));
      assertThat(forecast.reached()).isEqualTo(forecast.figure() >= 20);
    }
  }

  @Test
  void whatCannotBeForeseenIsRefused() {
    assertThatThrownBy(() -> report.whatIf(Recipe.FP16))
        .hasMessageContainingAll("cannot foresee", "quantize(FP16).compare(target)");
    assertThatThrownBy(() -> report.whatIf(Recipe.A8W8.modules(Recipe.A16W8, "absent")))
        .hasMessageContaining("No layer belongs to 'absent'");
  }
}
