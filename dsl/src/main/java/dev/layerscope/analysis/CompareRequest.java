package dev.layerscope.analysis;

import dev.layerscope.api.Cluster;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.worker.Sdk;
import dev.layerscope.worker.TaskMetric;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** The options of a comparison, checked. */
public record CompareRequest(
    Optional<Side> reference,
    List<CompareOption.Metric> metrics,
    Optional<Goal> given,
    Optional<TaskMetric> task,
    Optional<Cluster> cluster) {
  public static CompareRequest of(CompareOption... options) {
    var references = new LinkedHashSet<Side>();
    var goals = new LinkedHashSet<Goal>();
    var metrics = new ArrayList<CompareOption.Metric>();
    var taken = new HashSet<>(Set.of("sqnr", "cosine", "mse", "l1", "max"));
    for (CompareOption option : options) {
      switch (option) {
        case Goal goal -> goals.add(goal);
        case CompareOption.Reference chosen -> references.add(chosen.side());
        case CompareOption.Metric metric -> {
          if (!taken.add(metric.name().strip().toLowerCase(Locale.ROOT))) {
            throw new LayerscopeException(
                "The report has a metric '" + metric.name() + "' already. Choose another name.");
          }
          metrics.add(metric);
        }
      }
    }
    if (references.size() > 1) {
      throw new LayerscopeException(
          "A comparison has one reference, but was given "
              + references
              + ". Keep one against(...).");
    }
    if (goals.size() > 1) {
      throw new LayerscopeException(
          "A comparison has one goal, but was given " + goals + ". Keep one atLeast(...).");
    }
    Optional<Goal> goal = goals.stream().findFirst();
    return new CompareRequest(
        references.stream().findFirst(),
        List.copyOf(metrics),
        goal,
        goal.flatMap(CompareRequest::task),
        Optional.empty());
  }

  /** This comparison, with its samples measured on a cluster. */
  public CompareRequest on(Cluster given) {
    if (!metrics.isEmpty()) {
      throw new LayerscopeException(
          "The metric '%s' is Java code of this process, which Spark's executors do not have. Leave it out, or compare without Spark."
              .formatted(metrics.getFirst().name()));
    }
    return new CompareRequest(reference, metrics, this.given, task, Optional.of(given));
  }

  /** The Python function that a goal is about, if any. */
  static Optional<TaskMetric> task(Goal goal) {
    Optional<TokenMetric> ofTokens = TokenMetric.of(goal);
    ofTokens.ifPresent(metric -> metric.requirePossible(goal));
    return ofTokens.isPresent() ? Optional.empty() : goal.metric().map(TaskMetric::parse);
  }

  /** The goal, for all but a language model. */
  public Goal goal() {
    return given.orElse(Diagnosis.DEFAULT_GOAL);
  }

  public Settings settings(ResolvedProgram program) {
    if (!program.hasFloats() && reference.equals(Optional.of(Side.FLOAT))) {
      throw ResolvedProgram.noFloats();
    }
    Side side = reference.orElse(program.hasFloats() ? Side.FLOAT : Side.WEIGHTS);
    boolean foldsRelu = !Sdk.needsLpai(program.spec().target());
    return new Settings(side, foldsRelu, metrics, task);
  }
}
