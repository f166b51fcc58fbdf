package dev.layerscope.repair;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.process.Child;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import dev.layerscope.repair.Trials.Probe;
import dev.layerscope.repair.Trials.Trial;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Runs a search's trials and probes within its limits, and remembers what each gave. */
final class Attempts {
  /** Ends a search that has used up its time. */
  static final class OutOfTime extends RuntimeException {}

  /** A candidate with its trial. */
  record Tried(Candidate candidate, Trial trial) {
    Recipe recipe() {
      return candidate.recipe();
    }

    double figure() {
      return trial.figure();
    }

    double score() {
      return trial.score();
    }

    /** Only a run, and no trial, rounds to half precision. */
    boolean isHalf() {
      return UniformRecipes.precision(recipe()).isHalf();
    }
  }

  private final Trials trials;
  private final Costs costs;
  private final Goal goal;
  private final Map<Recipe, Tried> tried = new LinkedHashMap<>();
  private final Map<Recipe, Ranking> ranked = new HashMap<>();
  private final Map<Recipe, Probe> probes = new HashMap<>();
  private final Map<Recipe, LayerscopeException> failures = new HashMap<>();
  private final Map<String, AppliedFix> effects = new HashMap<>();
  private final SetMultimap<String, String> ruledOut = LinkedHashMultimap.create();
  private final Set<String> notes = new LinkedHashSet<>();

  Attempts(Trials trials, Costs costs, Goal goal) {
    this.trials = trials;
    this.costs = costs;
    this.goal = goal;
  }

  /** Empty if the limits rule the candidate out, or if it does not quantize. */
  Optional<Tried> trial(Candidate candidate, String activity) {
    return trial(candidate, activity, Ranking.NONE);
  }

  /** As {@link #trial(Candidate, String)}, with noise sources. */
  Optional<Tried> trial(Candidate candidate, String activity, Ranking ranking) {
    Recipe recipe = candidate.recipe();
    if (costs.ruledOutBy(recipe).isPresent()) {
      return Optional.empty();
    }
    boolean needsRanking = ranking.compareTo(ranked.getOrDefault(recipe, Ranking.NONE)) > 0;
    if (needsRanking && !failures.containsKey(recipe)) {
      ranked.put(recipe, ranking);
      runTrial(candidate, activity, ranking);
      // The ranking alone may have failed, and then the recipe is still of use.
      LayerscopeException failure = failures.remove(recipe);
      if (failure != null && trial(candidate, activity).isPresent()) {
        noteFailure("ranking the layers of " + recipe.precision(), failure);
      }
    } else if (!tried.containsKey(recipe)) {
      runTrial(candidate, activity, Ranking.NONE);
    }
    return Optional.ofNullable(tried.get(recipe)).map(one -> new Tried(candidate, one.trial()));
  }

  private void runTrial(Candidate candidate, String activity, Ranking ranking) {
    Recipe recipe = candidate.recipe();
    attempt(recipe, activity, () -> trials.trial(recipe, ranking))
        .ifPresent(trial -> tried.put(recipe, new Tried(candidate, trial)));
  }

  /** Empty if the recipe does not lower. */
  Optional<Probe> probe(Recipe recipe, String activity) {
    if (!probes.containsKey(recipe)) {
      attempt(recipe, activity, () -> trials.probe(recipe))
          .ifPresent(one -> probes.put(recipe, one));
    }
    return Optional.ofNullable(probes.get(recipe));
  }

  /** Empty if the recipe does not lower as it would ship. */
  Optional<Long> shippedBytes(Recipe recipe) {
    return attempt(recipe, "measure the program", () -> trials.shippedBytes(recipe));
  }

  private <T> Optional<T> attempt(Recipe recipe, String activity, Supplier<T> work) {
    if (failures.containsKey(recipe)) {
      return Optional.empty();
    }
    if (!trials.hasTime()) {
      throw new OutOfTime();
    }
    String best = best().map(one -> " (best so far " + format(one.figure()) + ")").orElse("");
    trials.announce("search: " + activity + best);
    try {
      return Optional.of(work.get());
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      if (Child.wasKilled(failure)) {
        throw failure;
      }
      failures.put(recipe, failure);
      return Optional.empty();
    }
  }

  /** Why a recipe did not quantize or lower. */
  Optional<LayerscopeException> failure(Recipe recipe) {
    return Optional.ofNullable(failures.get(recipe));
  }

  /** Notes why a recipe gave no trial or no probe. */
  void noteDropped(String description, Recipe recipe) {
    costs.ruledOutBy(recipe).ifPresent(limit -> noteRuledOut(description, limit));
    failure(recipe).ifPresent(failure -> noteFailure(description, failure));
  }

  private void noteFailure(String description, LayerscopeException failure) {
    String reason =
        String.valueOf(failure.getMessage())
            .lines()
            .limit(2)
            .filter(line -> !line.startsWith("Log: "))
            .map(line -> Ascii.truncate(line, 160, "..."))
            .collect(joining(" "));
    note("Tried and dropped: %s. %s".formatted(description, reason));
  }

  void noteRuledOut(String description, String limit) {
    ruledOut.put(limit, description);
  }

  void note(String line) {
    notes.add(line);
  }

  List<String> notes() {
    var all = new ArrayList<>(notes);
    ruledOut
        .asMap()
        .forEach(
            (limit, what) ->
                all.add("Ruled out by %s: %s.".formatted(limit, String.join("; ", what))));
    return all;
  }

  /** The most accurate trial, of those whose rounding the host can compute and that may lower. */
  Optional<Tried> best() {
    return tried.values().stream()
        .filter(one -> !one.isHalf())
        .filter(one -> !failures.containsKey(one.recipe()))
        .max(Comparator.comparingDouble(Tried::figure).thenComparingDouble(Tried::score));
  }

  /** Keeps the accuracy without a change and with it. */
  void measured(Change change, double without, double with, boolean onDevice) {
    effects.put(
        change.description(), new AppliedFix(change.description(), without, with, onDevice));
  }

  /** What each change gained. That is NaN for one that was never left out. */
  List<AppliedFix> fixes(Candidate candidate, double figure) {
    var fixes = new ArrayList<AppliedFix>();
    for (Change change : candidate.changes()) {
      var unknown = new AppliedFix(change.description(), Double.NaN, figure, false);
      fixes.add(effects.getOrDefault(change.description(), unknown));
    }
    return fixes;
  }

  String format(double figure) {
    return Diagnosis.format(goal, figure);
  }
}
