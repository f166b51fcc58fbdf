package dev.layerscope.finding;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Results;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.TaskMetric;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The conclusions from a comparison.
 *
 * @param goal the accuracy that was wanted
 * @param faults the findings, costliest first
 * @param notes what else is worth knowing
 * @param budget how the noise of the worst output divides, if that was measured
 */
public record Diagnosis(
    Goal goal, List<FindingData> faults, List<String> notes, Optional<Budget> budget) {
  /** What a comparison must reach unless it is given another goal. */
  public static final Goal DEFAULT_GOAL = new Goal(20, Optional.empty());

  public Diagnosis(Goal goal, List<FindingData> faults, List<String> notes) {
    this(goal, faults, notes, Optional.empty());
  }

  /** Whether F is near enough to the PyTorch model for a goal against F to mean anything. */
  public static boolean isFaithful(Results results, Goal goal) {

    return results.checks().floatSqnr().stream()
        .allMatch(sqnr -> sqnr >= Math.max(DEFAULT_GOAL.least(), leastDecibels(goal)));
  }

  /** The SQNR that a goal asks for. A task metric has none, and the default stands for it. */
  public static double leastDecibels(Goal goal) {
    return (goal.metric().isPresent() ? DEFAULT_GOAL : goal).least();
  }

  /** An accuracy in a goal's unit. */
  public static String format(Goal goal, double figure) {
    return TokenMetric.of(goal)
        .map(metric -> metric.format(figure))
        .orElse(
            goal.metric().isPresent()
                ? Numbers.brief(TaskMetric.figure(goal, figure))
                : Numbers.decibels(figure));
  }

  public Diagnosis withFirst(FindingData finding) {
    return new Diagnosis(
        goal, Stream.concat(Stream.of(finding), faults.stream()).toList(), notes, budget);
  }

  public Diagnosis withNotes(List<String> more) {
    return new Diagnosis(
        goal, faults, Stream.concat(notes.stream(), more.stream()).toList(), budget);
  }
}
