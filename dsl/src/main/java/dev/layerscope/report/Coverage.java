package dev.layerscope.report;

import com.google.common.collect.Lists;
import dev.layerscope.compare.stats.Answers;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a report's samples can show.
 *
 * @param onCalibration how many of the samples are calibration samples too
 * @param answers the answers of each output that looks like logits
 */
public record Coverage(long onCalibration, List<Answers> answers) {
  // With this many, a fault in a tenth of the inputs is missed less than one time in twenty.
  private static final int ENOUGH_SAMPLES = 30;

  long changedAnswers() {
    return answers.stream().mapToLong(Answers::changed).sum();
  }

  /** The share of the answers that stay the same, if there are answers. */
  Optional<Double> agreement() {
    long rows = answers.stream().mapToLong(Answers::count).sum();
    return rows == 0 ? Optional.empty() : Optional.of(1 - changedAnswers() / (double) rows);
  }

  /** The sentences that belong to the verdict on this many samples. */
  List<String> caveats(long samples, boolean needsMany) {
    var lines = new ArrayList<String>();
    long rows = answers.stream().mapToLong(Answers::count).sum();
    if (rows > 0) {
      String outputs = Numbers.some(Lists.transform(answers, one -> String.valueOf(one.output())));
      String subject =
          answers.size() == 1 ? "Output " + outputs + " looks" : "Outputs " + outputs + " look";
      long changed = changedAnswers();
      String share = changed == 0 ? "" : " (" + Numbers.percent(changed / (double) rows) + ")";
      lines.add(
          "%s like logits, and %s of %s changed%s."
              .formatted(subject, changed, Numbers.count(rows, "answer"), share));
    }
    if (needsMany && samples < ENOUGH_SAMPLES) {
      // The rate at which this many samples all miss a fault one time in twenty.
      double unseen = 1 - Math.pow(0.05, 1.0 / samples);
      lines.add(
          "%s too few to be sure: a fault in up to %s of the inputs could go unseen. Evaluate on %s or more."
              .formatted(
                  Numbers.count(samples, "sample") + (samples == 1 ? " is" : " are"),
                  Numbers.percent(unseen),
                  ENOUGH_SAMPLES));
    }
    if (onCalibration > 0) {
      lines.add(
          (onCalibration == samples
                  ? "Evaluation was on the calibration samples"
                  : "Calibration has seen %s of the samples".formatted(onCalibration))
              + ", which hides how other inputs are clipped.");
    }
    return lines;
  }
}
