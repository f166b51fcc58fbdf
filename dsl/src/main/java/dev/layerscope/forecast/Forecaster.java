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

  /** Forecasts from the program of {@code spec}, if its calibration samples are known. */
  static Forecaster of(WhatIfRunner whatIfs, BuildSpec spec) {
    if (spec.calibration().isEmpty()) {
      return NONE;
    }
    var forecast = Forecast.quick(whatIfs, spec.recipe(), spec.calibration());
    return recipe -> {
      if (!ForecastLimits.unforeseen(whatIfs.network(), spec.recipe(), recipe, true).isEmpty()) {
        return Optional.empty();
      }
      Forecast.Prediction prediction = forecast.withFittingBiases(recipe);
      return Optional.of(new Prediction(prediction.recipe(), prediction.edits()));
    };
  }
}
