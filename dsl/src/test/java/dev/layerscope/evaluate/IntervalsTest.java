package dev.layerscope.evaluate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Estimate;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class IntervalsTest {
  private static final int ROUNDS = 2000;

  private static int[] ones(int count) {
    return IntStream.range(0, count).map(_ -> 1).toArray();
  }

  private static Estimate share(int hits, int count) {
    return Intervals.share(
        IntStream.range(0, count).map(i -> i < hits ? 1 : 0).toArray(), ones(count), 1);
  }

  /** The share of seeded rounds in which an interval holds the true value. */
  private static double coverage(double truth, Function<Random, Estimate> round) {
    var random = new Random(1);
    return Stream.generate(() -> round.apply(random))
            .limit(ROUNDS)
            .filter(one -> one.low() <= truth && truth <= one.high())
            .count()
        / (double) ROUNDS;
  }

  /** The figures are Newcombe's, in "Two-sided confidence intervals for the single proportion". */
  @Test
  void aShareHasWilsonsInterval() {
    assertThat(share(81, 263).low()).isCloseTo(0.2553, within(1e-4));
    assertThat(share(81, 263).high()).isCloseTo(0.3662, within(1e-4));
    assertThat(share(0, 20).low()).isZero();
    assertThat(share(0, 20).high()).isCloseTo(0.1611, within(1e-4));
  }

  @Test
  void answersThatGoTogetherCountAsOne() {
    int[] hundreds = IntStream.range(0, 40).map(_ -> 100).toArray();

    Estimate together =
        Intervals.share(IntStream.range(0, 40).map(i -> i < 30 ? 100 : 0).toArray(), hundreds, 1);

    assertThat(together.low()).isCloseTo(share(30, 40).low(), within(1e-12));
    assertThat(Intervals.share(hundreds, hundreds, 100).low())
        .as("a batch")
        .isEqualTo(share(4000, 4000).low());
    Function<Random, Estimate> independent =
        random ->
            Intervals.share(
                IntStream.range(0, 40)
                    .map(_ -> (int) random.doubles(100).filter(one -> one < 0.75).count())
                    .toArray(),
                hundreds,
                1);
    assertThat(coverage(0.75, independent)).isBetween(0.93, 0.98);
  }

  @Test
  void aChangeIsCoveredAndIsNotCertainWhereNothingChanged() {
    Function<Random, Estimate> round =
        random -> {
          double[] draws = random.doubles(200).toArray();
          int gained = (int) DoubleStream.of(draws).filter(draw -> draw < 0.02).count();
          int lost = (int) DoubleStream.of(draws).filter(draw -> draw > 0.94).count();
          return Intervals.change(share(gained, 200), share(lost, 200));
        };

    assertThat(coverage(-0.04, round)).isBetween(0.93, 0.98);
    assertThat(Intervals.change(share(0, 20), share(0, 20)).low()).isCloseTo(-0.1611, within(1e-4));
  }

  @Test
  void theJackknifeOfAMeanIsStudentsInterval() {
    double[] values = {1, 2, 4, 9};
    double[] figures = {4, 5, 14 / 3.0, 4, 7 / 3.0};

    assertThat(Intervals.mean(values).high())
        .isCloseTo(4 + 3.18245 * Math.sqrt(38 / 3.0) / 2, within(1e-4));
    assertThat(Intervals.jackknife(figures).high())
        .isCloseTo(Intervals.mean(values).high(), within(1e-9));
    assertThat(Intervals.mean(new double[] {3}).low()).isNaN();
    assertThat(Intervals.jackknife(new double[] {3}).value()).isEqualTo(3);
  }
}
