package dev.layerscope.bench;

import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.function.Predicate;

/** The scores of all models, summed. */
record Tally(List<Score> faulty, List<Score> controls) {
  private static final double LAYER_SHARE = 0.95;
  private static final double CAUSE_SHARE = 0.90;

  static Tally of(List<Score> scores) {
    return new Tally(
        scores.stream().filter(score -> score.subject().faulty()).toList(),
        scores.stream().filter(score -> !score.subject().faulty()).toList());
  }

  boolean passes() {
    return count(faulty, Score::rightLayer) >= LAYER_SHARE * faulty.size()
        && count(faulty, Score::rightCause) >= CAUSE_SHARE * faulty.size()
        && controls.stream().allMatch(Score::rightCause);
  }

  private static long count(List<Score> scores, Predicate<Score> test) {
    return scores.stream().filter(test).count();
  }

  private static String share(List<Score> scores, Predicate<Score> test) {
    return count(scores, test) + " of " + scores.size();
  }

  @Override
  public String toString() {
    String row = "%-34s %-13s %-13s %s%n";
    var text =
        new StringBuilder(row.formatted("", "right layer", "right cause", "false alarms"))
            .append(
                row.formatted(
                    "Layerscope's top finding",
                    share(faulty, Score::rightLayer),
                    share(faulty, Score::rightCause),
                    share(controls, score -> !score.rightCause())))
            .append(
                row.formatted(
                    "First row with cosine under 0.95",
                    share(faulty, Score::cosineRight),
                    "names none",
                    share(controls, score -> !score.cosineRight())))
            .append(
                row.formatted(
                    "Largest drop in SQNR",
                    share(faulty, Score::dropRight),
                    "names none",
                    share(controls, score -> !score.dropRight())));
    double[] gains =
        faulty.stream()
            .flatMapToDouble(score -> score.after().stream().map(after -> after - score.before()))
            .sorted()
            .toArray();
    if (gains.length > 0) {
      text.append(
          "%nRepairs recover a median of %s (least %s), and %s reach 30 dB.%n"
              .formatted(
                  Numbers.decibels((gains[gains.length / 2] + gains[(gains.length - 1) / 2]) / 2),
                  Numbers.decibels(gains[0]),
                  share(faulty, Score::reached)));
    }
    return text.toString();
  }
}
