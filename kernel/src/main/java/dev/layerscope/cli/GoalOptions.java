package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that set the goal. */
final class GoalOptions {
  @Option(
      names = "--goal",
      paramLabel = "NUMBER",
      description =
          "The least SQNR in dB (20 by default, 30 for a repair), or the least score in --metric.")
  @Nullable Double goal;

  @Option(
      names = "--metric",
      paramLabel = "METRIC",
      description =
          "A task metric for --goal: top1, accuracy, file.py:function or 'file.py:function(outputs, labels)'. For a language model also agreement; or kl or perplexity (as a multiple of float), for which --goal is the most.")
  @Nullable String metric;

  @Option(
      names = "--at-most",
      description = "Lower is better in the function of --metric, and --goal is the most.")
  boolean atMost;

  Optional<Goal> goal() {
    if (metric != null && goal == null) {
      throw new LayerscopeException(
          "--metric needs a --goal, the least score that is good enough. Add one, such as --goal 0.99.");
    }
    if (atMost && metric == null) {
      throw new LayerscopeException(
          "--at-most is for a metric in which lower is better. Add --metric, or leave it out.");
    }
    return Optional.ofNullable(goal)
        .map(
            number ->
                metric != null && (atMost || metric.matches("(?i)kl|perplexity"))
                    ? Layerscope.atMost(number, metric)
                    : new Goal(number, Optional.ofNullable(metric)));
  }
}
