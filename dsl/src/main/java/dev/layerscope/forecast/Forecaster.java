package dev.layerscope.forecast;

import dev.layerscope.api.Recipe;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.Optional;

/** Predicts the roundings of another recipe on the graph that was lowered. */
public interface Forecaster {
  Forecaster NONE = _ -> Optional.empty();

  /** The recipe with what it needs in order to work, and its roundings. */
  public record Prediction(Recipe recipe, GraphEdits edits) {}

  /** Empty if only a lowering can tell. A limit on masks is left to the caller. */
  Optional<Prediction> predict(Recipe recipe);

  /**
   * Forecasts from the program that {@code spec} describes, if its calibration samples are known.
   */
  static Forecaster of(WhatIfRunner whatIfs, BuildSpec spec) {
    if (spec.calibration().isEmpty()) {
      return NONE;
    }
    var forecast = new Forecast(whatIfs, spec.recipe(), spec.calibration(), false);
    return recipe ->
        Optional.of(recipe)
            .filter(
                _ ->
                    ForecastLimits.unforeseen(
                            whatIfs.network().graph(), spec.recipe(), recipe, true)
                        .isEmpty())
            .map(forecast::of)
            .map(
                prediction ->
                    new Prediction(
                        prediction.needsFittedBiases() ? recipe.fitBiases() : recipe,
                        prediction.edits()));
  }
}
