package dev.layerscope.forecast;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.SavedRun;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.whatif.GraphEdits;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Forecasts on saved runs. {@code RecipeOptionTest} holds them against the real quantizer. */
class ForecastTest {
  private static Forecast.Prediction predict(SavedRun run, Recipe recipe) {
    return run.withWhatIfs(
        (whatIfs, spec) -> Forecast.quick(whatIfs, spec.recipe(), spec.calibration()).of(recipe));
  }

  private static double sqnr(SavedRun run, Recipe recipe) {
    GraphEdits edits = predict(run, recipe).edits();
    return run.withWhatIfs((whatIfs, spec) -> whatIfs.sqnr(edits, spec.calibration()));
  }

  @Test
  void theRecipeThatWasLoweredIsForecastAsItWasMeasured() {
    assertThat(sqnr(SavedRun.ACTIVATION_ROUNDING, Recipe.A8W8))
        .isCloseTo(SavedRun.ACTIVATION_ROUNDING.compare().results().worstSqnr(), within(0.01));
  }

  @Test
  void moreBitsGiveMoreAccuracy() {
    List<Recipe> wider = List.of(Recipe.A8W4, Recipe.A8W8, Recipe.A16W8, Recipe.A16W16);

    assertThat(wider)
        .map(recipe -> sqnr(SavedRun.ACTIVATION_OUTLIERS, recipe))
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @Test
  void aBiasThatOverflowsNeedsFitting() {
    assertThat(
            predict(SavedRun.BIAS_OVERFLOW, Recipe.A16W8.observer(Observer.MIN_MAX))
                .needsFittedBiases())
        .isTrue();
    assertThat(
            predict(SavedRun.CLIPPING, Recipe.A16W8.observer(Observer.MIN_MAX)).needsFittedBiases())
        .isFalse();
  }

  @Test
  void whatOnlyALoweringShowsIsNotForecast() {
    List<Recipe> unforeseen =
        List.of(
            Recipe.FP16,
            Recipe.A8W8.symmetric(),
            Recipe.A8W8.foldConstants(),
            Recipe.A8W8.observer(Observer.HISTOGRAM),
            Recipe.A8W8.modules(Recipe.A16W4.blocks(16), "0"));
    List<Recipe> forecast =
        SavedRun.ACTIVATION_ROUNDING.withWhatIfs(
            (whatIfs, spec) ->
                Stream.concat(unforeseen.stream(), Stream.of(Recipe.A16W8))
                    .filter(recipe -> Forecaster.of(whatIfs, spec).predict(recipe).isPresent())
                    .toList());

    assertThat(forecast).containsExactly(Recipe.A16W8);
  }
}
