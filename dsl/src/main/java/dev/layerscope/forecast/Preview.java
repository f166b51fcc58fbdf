package dev.layerscope.forecast;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.graph.Sample;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A recipe's accuracy on the host, as {@link Forecast} predicts it.
 *
 * @param recipe the one that was asked for, with fitted biases if it needs them
 * @param samples how many samples it was measured on
 */
public record Preview(Recipe recipe, double accuracy, int samples) {

  /** {@code complete} adds to a recipe what the model needs under every recipe. */
  public static Preview of(
      WhatIfRunner whatIfs,
      BuildSpec spec,
      Recipe recipe,
      List<Sample> samples,
      Results results,
      UnaryOperator<Recipe> complete) {
    ForecastLimits.requireForeseeable(whatIfs.network().graph(), spec.recipe(), recipe);
    Forecast.Prediction prediction =
        new Forecast(whatIfs, spec.recipe(), spec.calibration(), false).of(recipe);
    // A mean of a task metric needs every sample.
    List<Sample> tried =
        results.task().isPresent()
            ? samples
            : Stream.concat(
                    Stream.of(samples.get(results.worstSample())),
                    Sample.spread(samples, Forecast.MOST_SAMPLES).stream())
                .distinct()
                .limit(Forecast.MOST_SAMPLES)
                .toList();
    return new Preview(
        complete.apply(prediction.needsFittedBiases() ? recipe.fitBiases() : recipe),
        whatIfs.measure(prediction.edits(), tried),
        tried.size());
  }
}
