package dev.layerscope.repair;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.io.Cancellation;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Looks for a recipe that meets a goal, on calibration samples alone. Each round lowers a recipe,
 * runs it and diagnoses it, since one cause hides another and a fix may bring a fault of its own.
 */
public final class Search {
  /** What a repair aims for unless it is given another goal. */
  public static final Goal DEFAULT_GOAL = new Goal(30, Optional.empty());

  private static final int MOST_ROUNDS = 10;
  private static final int MOST_TUNINGS = 2;
  // Samples that the search has not seen, and the device, score a little lower.
  private static final double MARGIN_DB = 2;
  private static final double NOISE_DB = 1;

  /** The slow operations that the search needs. */
  public interface Trials {
    /** Lowers a recipe, and compares and diagnoses it on a few calibration samples. */
    Probe probe(Recipe recipe, Goal goal);

    /** Calls {@code work} with a what-if runner on the network of a probed recipe. */
    SearchResult withWhatIfs(Recipe recipe, Function<WhatIfRunner, SearchResult> work);

    /** Tells the user what the search is doing. */
    void announce(String activity);
  }

  /** What a run of a recipe showed. */
  public record Probe(Results results, List<FindingData> faults) {
    double sqnr() {
      return results.worstSqnr();
    }
  }

  private record State(Recipe recipe, Probe probe, List<AppliedFix> fixes, List<CurvePoint> curve) {
    double accuracy() {
      return probe.results().figure();
    }

    long certainFindings() {
      return probe.faults().stream().filter(FindingData::certain).count();
    }

    State then(Recipe next, Probe seen, List<AppliedFix> more, List<CurvePoint> points) {
      List<AppliedFix> all = Stream.concat(fixes.stream(), more.stream()).toList();
      return new State(next, seen, all, points.isEmpty() ? curve : continued(points));
    }

    /** The state after one fix, whose effect the probe {@code seen} has measured. */
    State then(Recipe next, Probe seen, String fix) {
      boolean onDevice = seen.results().ranOn() != RanOn.HOST;
      var applied = new AppliedFix(fix, accuracy(), seen.results().figure(), onDevice);
      return then(next, seen, List.of(applied), List.of());
    }

    /** A later curve starts at the point that the earlier one chose. */
    private List<CurvePoint> continued(List<CurvePoint> later) {
      int taken = curve.stream().filter(CurvePoint::chosen).mapToInt(CurvePoint::promotions).sum();
      var points = new ArrayList<>(curve.stream().takeWhile(point -> !point.chosen()).toList());
      for (CurvePoint point : later) {
        int promotions = taken + point.promotions();
        points.add(new CurvePoint(promotions, point.cost(), point.accuracy(), point.chosen()));
      }
      return List.copyOf(points);
    }
  }

  private final BuildSpec spec;
  private final Goal goal;
  private final Goal probeGoal;
  private final Trials trials;
  private final Set<Recipe> tried = new HashSet<>();
  private final Set<Recipe> failed = new HashSet<>();
  private final Set<Promotion.Kind> allowed = EnumSet.allOf(Promotion.Kind.class);
  private final List<String> failures = new ArrayList<>();
  private List<String> limits = List.of();
  private int tunings;

  public Search(BuildSpec spec, Goal goal, Trials trials) {
    this.spec = spec;
    this.goal = goal;
    // The few samples of a probe say little about a task metric, so probes are judged in dB.
    probeGoal = goal.metric().isPresent() ? DEFAULT_GOAL : goal;
    this.trials = trials;
  }

  public SearchResult run() {
    tried.add(spec.recipe());
    var now =
        new State(spec.recipe(), trials.probe(spec.recipe(), probeGoal), List.of(), List.of());
    State best = now;
    for (int round = 0; round < MOST_ROUNDS; round++) {
      State from = now;
      Optional<State> next = remedied(from).or(() -> tuned(from)).or(() -> widened(from));
      if (next.isEmpty()) {
        break;
      }
      now = next.get();
      best = isWorse(now, best) ? best : now;
    }
    List<String> notes = Stream.concat(failures.stream(), limits.stream()).toList();
    return new SearchResult(best.recipe(), best.fixes(), best.curve(), notes);
  }

  private boolean isWorse(State state, State than) {
    return fallsShort(state.probe(), than.probe())
        || (state.certainFindings() > than.certainFindings()
            && !fallsShort(than.probe(), state.probe()));
  }

  /** Whether a probe misses its goal, and is clearly under another. */
  private boolean fallsShort(Probe probe, Probe of) {
    return !probeGoal.isMetBy(probe.sqnr()) && probe.sqnr() < of.sqnr() - NOISE_DB;
  }

  /** Takes the first harmless remedy that compiles and removes its finding or raises the SQNR. */
  private Optional<State> remedied(State from) {
    for (FindingData finding : Iterables.filter(from.probe().faults(), Causes::needsLowering)) {
      for (Remedy remedy : finding.remedies()) {
        Probe seen = attempt(remedy.description(), remedy.recipe()).orElse(null);
        if (seen != null && helps(seen, from.probe(), finding) && !fallsShort(seen, from.probe())) {
          return Optional.of(from.then(remedy.recipe(), seen, remedy.description()));
        }
      }
    }
    return Optional.empty();
  }

  private static boolean helps(Probe after, Probe before, FindingData finding) {
    return after.sqnr() > before.sqnr() + NOISE_DB
        || after.faults().stream().noneMatch(left -> isSame(left, finding));
  }

  private static boolean isSame(FindingData one, FindingData other) {
    return one.cause().equals(other.cause()) && one.at().atenNode().equals(other.at().atenNode());
  }

  private Optional<State> tuned(State from) {
    // After one tuning, only a real miss is worth another lowering.
    if (tunings >= MOST_TUNINGS
        || (tunings > 0 && (goal.metric().isPresent() || goal.isMetBy(from.accuracy())))) {
      return Optional.empty();
    }
    Goal aim =
        goal.metric().isPresent()
            ? goal
            : new Goal(goal.least() + MARGIN_DB * (tunings + 1), Optional.empty());
    SearchResult outcome =
        trials.withWhatIfs(
            from.recipe(),
            whatIfs ->
                new Tuning(whatIfs, spec, from.recipe(), aim, allowed, trials::announce).run());
    limits = outcome.notes();
    if (tried.contains(outcome.recipe()) && !failed.contains(outcome.recipe())) {
      return Optional.empty();
    }
    String fixes = outcome.steps().stream().map(AppliedFix::fix).collect(joining("; "));
    Optional<Probe> seen = attempt(fixes, outcome.recipe());
    if (seen.isEmpty()) {
      return forbidRiskiest() ? tuned(from) : Optional.empty();
    }
    tunings++;
    return Optional.of(from.then(outcome.recipe(), seen.get(), outcome.steps(), outcome.curve()));
  }

  /** Some mixtures of 8 and 16 bits do not compile, where 16 throughout do. */
  private Optional<State> widened(State from) {
    if (allowed.contains(Promotion.Kind.ACTIVATIONS)
        || goal.isMetBy(from.accuracy())
        || !from.recipe().precision().equals(Recipe.A8W8.precision())) {
      return Optional.empty();
    }
    String fix = "16-bit activations throughout";
    Recipe wide =
        new TargetCapabilities(spec.target(), spec.recipe())
            .forWideCodes(from.recipe().withPrecision(Recipe.A16W8));
    Optional<Probe> seen = attempt(fix, wide);
    if (seen.isPresent()) {
      allowed.addAll(EnumSet.allOf(Promotion.Kind.class));
      limits = List.of();
    }
    return seen.map(probe -> from.then(wide, probe, fix));
  }

  private boolean forbidRiskiest() {
    return allowed.remove(Promotion.Kind.CPU)
        || allowed.remove(Promotion.Kind.WEIGHTS)
        || allowed.remove(Promotion.Kind.ACTIVATIONS);
  }

  /** Empty if the recipe has been tried before, or does not compile. */
  private Optional<Probe> attempt(String description, Recipe recipe) {
    if (!tried.add(recipe)) {
      return Optional.empty();
    }
    trials.announce("check a fix");
    try {
      return Optional.of(trials.probe(recipe, probeGoal));
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      failed.add(recipe);
      Stream<String> lines = String.valueOf(failure.getMessage()).lines().limit(2);
      String reason = lines.map(line -> Ascii.truncate(line, 160, "...")).collect(joining(" "));
      failures.add("Tried and dropped: %s. %s".formatted(description, reason));
      return Optional.empty();
    }
  }
}
