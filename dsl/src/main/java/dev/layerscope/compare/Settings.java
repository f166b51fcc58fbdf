package dev.layerscope.compare;

import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Side;
import dev.layerscope.worker.TaskMetric;
import java.util.List;
import java.util.Optional;

/**
 * How to compare.
 *
 * @param reference F or W
 * @param foldsRelu whether the target is known to fold a ReLU into its producer
 * @param metrics the users' own metrics
 * @param task the task metric of the goal
 */
public record Settings(
    Side reference,
    boolean foldsRelu,
    List<CompareOption.Metric> metrics,
    Optional<TaskMetric> task) {
  /** Without the user's code. */
  public Settings withoutMetrics() {
    return new Settings(reference, foldsRelu, List.of(), Optional.empty());
  }
}
