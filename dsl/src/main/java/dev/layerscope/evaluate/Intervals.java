package dev.layerscope.evaluate;

import com.google.common.math.Stats;
import dev.layerscope.api.Estimate;
import java.util.Arrays;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;
import org.apache.commons.math3.distribution.TDistribution;

/** Confidence intervals of 95%. Samples count as independent, and the answers within one do not. */
final class Intervals {
  private static final double Z = 1.959963984540054;

  private Intervals() {}

  /**
   * Wilson's interval for a share, from the hits and the trials of each sample. Where the trials of
   * a sample go together, they count as fewer, down to one for each member of its batch.
   */
  static Estimate share(int[] hits, int[] trials, long batch) {
    double all = IntStream.of(trials).asLongStream().sum();
    double share = IntStream.of(hits).asLongStream().sum() / all;
    double samples = IntStream.of(trials).mapToLong(count -> Math.min(count, batch)).sum();
    double squares =
        IntStream.range(0, hits.length)
            .mapToDouble(i -> Math.pow(hits[i] - share * trials[i], 2))
            .sum();
    double count =
        squares == 0 || samples < 2
            ? samples
            : Math.clamp(share * (1 - share) * all * all / squares, samples, all);
    double pull = Z * Z / count;
    double centre = (share + pull / 2) / (1 + pull);
    double half = Z * Math.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull);
    return new Estimate(share, share == 0 ? 0 : centre - half, share == 1 ? 1 : centre + half);
  }

  /**
   * The share that was gained less the share that was lost. Its interval is made from those of the
   * two, so it does not vanish where no answer changed.
   */
  static Estimate change(Estimate gained, Estimate lost) {
    double both = gained.value() * lost.value();
    double opposed = both == 0 ? 0 : Math.sqrt(both / ((1 - gained.value()) * (1 - lost.value())));
    DoubleBinaryOperator joint =
        (one, other) -> Math.sqrt(one * one + other * other + 2 * opposed * one * other);
    double change = gained.value() - lost.value();
    return new Estimate(
        change,
        change - joint.applyAsDouble(gained.value() - gained.low(), lost.high() - lost.value()),
        change + joint.applyAsDouble(gained.high() - gained.value(), lost.value() - lost.low()));
  }

  /** Student's interval for a mean. */
  static Estimate mean(double[] values) {
    Stats stats = Stats.of(values);
    return around(
        stats.mean(), Math.sqrt(stats.populationVariance() / (values.length - 1)), values.length);
  }

  /**
   * The jackknife's interval. The first figure is of all samples, and each other leaves one group
   * out.
   */
  static Estimate jackknife(double[] figures) {
    int groups = figures.length - 1;
    double variance =
        groups < 2
            ? Double.NaN
            : Stats.of(Arrays.copyOfRange(figures, 1, figures.length)).populationVariance();
    return around(figures[0], Math.sqrt((groups - 1) * variance), groups);
  }

  private static Estimate around(double value, double standardError, int count) {
    double half =
        count < 2
            ? Double.NaN
            : standardError
                * new TDistribution(null, count - 1.0).inverseCumulativeProbability(0.975);
    return new Estimate(value, value - half, value + half);
  }
}
