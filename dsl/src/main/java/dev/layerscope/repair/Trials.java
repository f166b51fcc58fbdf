package dev.layerscope.repair;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.finding.FindingData;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Supplier;

/** The slow operations that a search needs. Each throws if a recipe does not quantize or lower. */
public interface Trials {
  /**
   * Fits a recipe to some calibration samples, and judges it on the others, on the host. The trial
   * has the noise sources that {@code ranking} asks for.
   */
  Trial trial(Recipe recipe, Ranking ranking);

  /** Lowers a recipe, and runs it on a few calibration samples in the report's place. */
  Probe probe(Recipe recipe);

  /** The size of the program that would ship. */
  long shippedBytes(Recipe recipe);

  /** Whether the search may begin another slow operation. */
  boolean hasTime();

  /** Tells the user what the search is doing. */
  void announce(String activity);

  /**
   * What a recipe gave on the held-out samples.
   *
   * @param sqnrs that of the worst output of each sample
   * @param task the mean of the goal's task metric, if it has one
   * @param kl the mean divergence of the tokens, if the model is a language model
   */
  record Trial(
      List<Double> sqnrs, OptionalDouble task, OptionalDouble kl, List<NoiseSource> sources) {
    private static final double EXACT_DB = 200;

    /** The number that the goal is about. */
    double figure() {
      return task.orElseGet(this::worst);
    }

    double worst() {
      return sqnrs.stream().mapToDouble(Double::doubleValue).min().orElseThrow();
    }

    /** Half way between the worst SQNR and the mean, which moves less by chance than the worst. */
    double score() {
      var all = sqnrs.stream().mapToDouble(one -> Math.clamp(one, -EXACT_DB, EXACT_DB));
      var summary = all.summaryStatistics();
      return (summary.getMin() + summary.getAverage()) / 2;
    }
  }

  /**
   * One rounding, and an estimate of its part in the outputs' noise.
   *
   * @param atenNodes those that write or read what is rounded
   */
  record NoiseSource(double noise, boolean isConstant, List<String> atenNodes) {}

  /**
   * What a run of a recipe showed. It is diagnosed only if its findings are asked for.
   *
   * @param needFittedBiases the findings that {@code fitBiases()} mends, which are quick to look
   *     for
   */
  record Probe(
      Results results,
      long partitions,
      Supplier<List<FindingData>> findings,
      Supplier<List<FindingData>> needFittedBiases) {
    double sqnr() {
      return results.worstSqnr();
    }
  }
}
