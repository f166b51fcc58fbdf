package dev.layerscope.bench;

import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.function.Predicate;

/** The scores of all models, summed. */
record Tally(List<Score> faulty, List<Score> controls) {
  private static final double LAYER_SHARE = 0.95;
  private static final double CAUSE_SHARE = 0.90;
  private static final String ROW = "%-34s %-13s %-13s %s%n";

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

  private String baseline(String name, Predicate<Score> right) {
    return ROW.formatted(name, share(faulty, right), "names none", share(controls, right.negate()));
  }

  @Override
  public String toString() {
    var text = new StringBuilder(ROW.formatted("", "right layer", "right cause", "false alarms"));
    text.append(
        ROW.formatted(
            "Layerscope's top finding",
            share(faulty, Score::rightLayer),
            share(faulty, Score::rightCause),
            share(controls, score -> !score.rightCause())));
    text.append(baseline("First row with cosine under 0.95", Score::cosineRight));
    text.append(baseline("Largest drop in SQNR", Score::dropRight));
    double[] gains =
        faulty.stream()
            .flatMapToDouble(score -> score.after().stream().map(after -> after - score.before()))
            .sorted()
            .toArray();
    if (gains.length > 0) {
      String median =
          Numbers.decibels((gains[gains.length / 2] + gains[(gains.length - 1) / 2]) / 2);
      text.append(
          "%nRepairs recover a median of %s (least %s), and %s reach 30 dB.%n"
              .formatted(median, Numbers.decibels(gains[0]), share(faulty, Score::reached)));
    }
    return text.toString();
  }
}
