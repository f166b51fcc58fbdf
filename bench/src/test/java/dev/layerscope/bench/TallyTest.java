package dev.layerscope.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TallyTest {
  private static List<Score> scores(
      boolean faulty, int count, boolean rightLayer, boolean rightCause) {
    Subject subject =
        Subject.all().stream().filter(one -> one.faulty() == faulty).findFirst().orElseThrow();
    return Collections.nCopies(
        count,
        new Score(
            subject, "", rightLayer, rightCause, false, true, 5, OptionalDouble.of(35), true));
  }

  private static Tally tally(int wrongLayers, int wrongCauses, int falseAlarms) {
    return Tally.of(
        Stream.of(
                scores(true, 40 - wrongLayers - wrongCauses, true, true),
                scores(true, wrongLayers, false, true),
                scores(true, wrongCauses, true, false),
                scores(false, 12 - falseAlarms, true, true),
                scores(false, falseAlarms, false, false))
            .flatMap(List::stream)
            .toList());
  }

  @Test
  void eachTargetCanFailTheBenchmark() {
    assertThat(
            Stream.of(tally(2, 4, 0), tally(3, 0, 0), tally(0, 5, 0), tally(0, 0, 1))
                .map(Tally::passes))
        .containsExactly(true, false, false, false);
    assertThat(tally(2, 4, 1).toString())
        .containsPattern("top finding +38 of 40 +36 of 40 +1 of 12")
        .contains("median of 30.0 dB");
  }
}
