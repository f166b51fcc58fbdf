package dev.layerscope.forecast;

import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Sample;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * A recipe's accuracy on the host, as {@link Forecast} predicts it.
 *
 * @param before the accuracy of the lowered recipe, on the host too and on the same samples
 * @param withFittedBiases the accuracy with {@code fitBiases()}, if a bias spoils the recipe's
 * @param deviceDominates whether the device added more noise to the report than its recipe did
 * @param samples how many samples it was measured on
 */
public record Preview(
    Recipe recipe,
    double accuracy,
    double before,
    OptionalDouble withFittedBiases,
    boolean deviceDominates,
    int samples) {
  private static final int LEAST_SAMPLES = 8;
  private static final double TWICE_THE_NOISE_DB = 3;

  /** {@code results} are those of the program of {@code spec} on {@code samples}. */
  public static Preview of(
      WhatIfRunner whatIfs,
      BuildSpec spec,
      Recipe recipe,
      List<Sample> samples,
      Results results,
      Optional<TokenMetric> metric) {
    Graph graph = whatIfs.network().graph();
    ForecastLimits.requireForeseeable(whatIfs.network(), spec.recipe(), recipe);
    Forecast forecast = Forecast.thorough(whatIfs, spec.recipe(), spec.calibration());
    Forecast.Prediction prediction = forecast.of(recipe);
    if (prediction.guessesHistograms()) {
      throw ForecastLimits.refusal(List.of(ForecastLimits.HISTOGRAM), recipe);
    }
    List<Sample> some = some(graph, samples, results);
    // A mean of a task metric needs every sample.
    boolean hasTask = results.task().isPresent();
    List<Sample> tried = hasTask ? samples : some;
    ToDoubleFunction<GraphEdits> measure =
        edits ->
            metric.isPresent()
                ? metric.get().score(whatIfs.forRecipe(edits).tokens(edits, tried)).quantized()
                : whatIfs.forRecipe(edits).measure(edits, tried);
    double accuracy = measure.applyAsDouble(prediction.edits());
    OptionalDouble fitted = OptionalDouble.empty();
    if (prediction.needsFittedBiases()) {
      double other = measure.applyAsDouble(forecast.of(recipe.fitBiases()).edits());
      if (other > accuracy + (hasTask ? 0 : TWICE_THE_NOISE_DB)) {
        fitted = OptionalDouble.of(other);
      }
    }
    double onHost =
        results.ranOn() == RanOn.HOST
            ? results.worstSqnr()
            : whatIfs.sqnr(whatIfs.quantized(), some);
    return new Preview(
        recipe,
        accuracy,
        results.task().map(TaskScore::quantized).orElse(onHost),
        fitted,
        results.worstSqnr() < onHost - TWICE_THE_NOISE_DB,
        tried.size());
  }

  /** The worst sample, and others that are evenly spaced. A small model gets more of them. */
  private static List<Sample> some(Graph graph, List<Sample> samples, Results results) {
    int count = Math.max(LEAST_SAMPLES, Forecast.cheapPasses(graph));
    return samples.size() <= count
        ? samples
        : Stream.concat(
                Stream.of(samples.get(results.worstSample())),
                Sample.spread(samples, count).stream())
            .distinct()
            .limit(count)
            .toList();
  }
}
