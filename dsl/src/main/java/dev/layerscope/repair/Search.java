package dev.layerscope.repair;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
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

  /** The slow steps, which the search asks for. */
  public interface Trials {
    /** Lowers a recipe, and compares and diagnoses it on a few calibration samples. */
    Probe probe(Recipe recipe, Goal goal);

    /** Lends a lab with the network of a recipe that has been probed. */
    SearchResult withWhatIfs(Recipe recipe, Function<WhatIfRunner, SearchResult> work);

    /** Tells the user what the search is at. */
    void announce(String activity);
  }

  /** What a run of a recipe showed. */
  public record Probe(Results results, List<FindingData> faults) {
    double sqnr() {
      return results.worstSqnr();
    }
  }

  private record State(Recipe recipe, Probe probe, List<AppliedFix> steps, List<CurvePoint> curve) {
    double figure() {
      return probe.results().figure();
    }

    long certainFaults() {
      return probe.faults().stream().filter(FindingData::certain).count();
    }

    State then(Recipe next, Probe seen, List<AppliedFix> more, List<CurvePoint> points) {
      return new State(
          next,
          seen,
          Stream.concat(steps.stream(), more.stream()).toList(),
          points.isEmpty() ? curve : continued(points));
    }

    /** A later curve starts at the point that the earlier one chose. */
    private List<CurvePoint> continued(List<CurvePoint> later) {
      int taken = curve.stream().filter(CurvePoint::chosen).mapToInt(CurvePoint::promotions).sum();
      return Stream.concat(
              curve.stream().takeWhile(point -> !point.chosen()),
              later.stream()
                  .map(
                      point ->
                          new CurvePoint(
                              taken + point.promotions(),
                              point.cost(),
                              point.accuracy(),
                              point.chosen())))
          .toList();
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
    return new SearchResult(
        best.recipe(),
        best.steps(),
        best.curve(),
        Stream.concat(failures.stream(), limits.stream()).toList());
  }

  private boolean isWorse(State state, State than) {
    return fallsShort(state.probe(), than.probe())
        || (state.certainFaults() > than.certainFaults()
            && !fallsShort(than.probe(), state.probe()));
  }

  /** Whether a probe misses its goal, and is clearly under another. */
  private boolean fallsShort(Probe probe, Probe of) {
    return !probeGoal.isMetBy(probe.sqnr()) && probe.sqnr() < of.sqnr() - NOISE_DB;
  }

  /**
   * Takes the first remedy that compiles, does no harm, and removes its fault or raises the SQNR.
   */
  private Optional<State> remedied(State from) {
    for (FindingData fault :
        from.probe().faults().stream().filter(Causes::needsLowering).toList()) {
      for (Remedy remedy : fault.remedies()) {
        Optional<Probe> helped =
            attempt(remedy.description(), remedy.recipe())
                .filter(
                    seen ->
                        seen.sqnr() > from.probe().sqnr() + NOISE_DB
                            || seen.faults().stream().noneMatch(left -> isSame(left, fault)))
                .filter(seen -> !fallsShort(seen, from.probe()));
        if (helped.isPresent()) {
          Results results = helped.get().results();
          var step =
              new AppliedFix(
                  remedy.description(),
                  from.figure(),
                  results.figure(),
                  results.ranOn() != RanOn.HOST);
          return Optional.of(from.then(remedy.recipe(), helped.get(), List.of(step), List.of()));
        }
      }
    }
    return Optional.empty();
  }

  private static boolean isSame(FindingData one, FindingData other) {
    return one.cause().equals(other.cause()) && one.at().atenNode().equals(other.at().atenNode());
  }

  private Optional<State> tuned(State from) {
    // After one tuning, only a real miss is worth another lowering.
    if (tunings >= MOST_TUNINGS
        || (tunings > 0 && (goal.metric().isPresent() || goal.isMetBy(from.figure())))) {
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
    Optional<Probe> seen =
        attempt(
            outcome.steps().stream().map(AppliedFix::fix).collect(joining("; ")), outcome.recipe());
    if (seen.isEmpty()) {
      return forbidRiskiest() ? tuned(from) : Optional.empty();
    }
    tunings++;
    return Optional.of(from.then(outcome.recipe(), seen.get(), outcome.steps(), outcome.curve()));
  }

  /** Some mixtures of 8 and 16 bits do not compile, where 16 throughout do. */
  private Optional<State> widened(State from) {
    if (allowed.contains(Promotion.Kind.ACTIVATIONS)
        || goal.isMetBy(from.figure())
        || !from.recipe().precision().equals(Recipe.A8W8.precision())) {
      return Optional.empty();
    }
    String fix = "16-bit activations throughout";
    Recipe wide =
        new TargetCapabilities(spec.target(), spec.recipe())
            .forWideCodes(from.recipe().withPrecision(Recipe.A16W8));
    return attempt(fix, wide)
        .map(
            seen -> {
              allowed.addAll(EnumSet.allOf(Promotion.Kind.class));
              limits = List.of();
              return from.then(
                  wide,
                  seen,
                  List.of(
                      new AppliedFix(
                          fix,
                          from.figure(),
                          seen.results().figure(),
                          seen.results().ranOn() != RanOn.HOST)),
                  List.of());
            });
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
      failures.add(
          "Tried and dropped: %s. %s"
              .formatted(
                  description,
                  String.valueOf(failure.getMessage())
                      .lines()
                      .limit(2)
                      .map(line -> Ascii.truncate(line, 160, "..."))
                      .collect(joining(" "))));
      return Optional.empty();
    }
  }
}
