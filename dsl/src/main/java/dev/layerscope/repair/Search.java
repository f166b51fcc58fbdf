package dev.layerscope.repair;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.options.Precision;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import dev.layerscope.repair.Attempts.Tried;
import dev.layerscope.repair.Verification.Verified;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Looks for the cheapest recipe that meets a goal. docs/repair.md describes its steps. */
public final class Search {
  /** What a repair aims for unless it is given another goal. */
  public static final Goal DEFAULT_GOAL = new Goal(30, Optional.empty());

  // The device, and more samples than are held out, give a lower worst output.
  private static final double MARGIN_DB = 2;
  // A few hundred tokens of another text may lose half as much again.
  private static final double SHARE_OF_TOKEN_LOSS = 2.0 / 3;

  private final Baseline baseline;
  private final Goal goal;
  private final Goal aim;
  private final RepairLimits limits;
  private final Costs costs;
  private final Attempts attempts;
  private final SearchSummary summary;
  private final Mixing mixing;
  private final Verification verification;
  private final UniformRecipes uniformRecipes;
  private final List<Tried> uniform = new ArrayList<>();
  private final List<Verified> verified = new ArrayList<>();

  public Search(Baseline baseline, Goal goal, RepairLimits limits, Trials trials) {
    this.baseline = baseline;
    this.goal = goal;
    this.limits = limits;
    aim =
        goal.metric().isPresent()
            ? TokenMetric.of(goal).map(one -> one.stricter(goal, SHARE_OF_TOKEN_LOSS)).orElse(goal)
            : new Goal(withMargin(goal.least()), Optional.empty());
    costs = new Costs(baseline, limits, () -> trials.shippedBytes(baseline.recipe()));
    attempts = new Attempts(trials, costs, goal);
    summary = new SearchSummary(attempts, costs);
    mixing = new Mixing(attempts, costs, baseline);
    verification = new Verification(baseline, attempts, costs, limits, goal);
    uniformRecipes = new UniformRecipes(baseline, costs);
  }

  static double withMargin(double decibels) {
    return decibels + MARGIN_DB;
  }

  public SearchResult run() {
    costs.requireStartWithinLimits();
    try {
      Tried start =
          attempts
              .trial(baseline.unchanged(), "judge the recipe as it is")
              .orElseThrow(() -> attempts.failure(baseline.recipe()).orElseThrow());
      var _ = needsOnlyRemedies(start) || searchIntegers() || searchHalves() || searchTheCpu();
      return chosen()
          .filter(best -> isNoWorse(best, start))
          .map(this::result)
          .orElseGet(() -> summary.unchanged(baseline.recipe()));
    } catch (Attempts.OutOfTime _) {
      attempts.note("The time ran out, so this is the best recipe that had been found by then.");
      return chosen()
          .filter(one -> goal.isMetBy(one.figure()))
          .map(this::result)
          .or(() -> attempts.best().map(one -> result(one, one.figure())))
          .orElseGet(() -> summary.unchanged(baseline.recipe()));
    }
  }

  /** Whether the recipe is good on the host, so that at most the backend's faults need mending. */
  private boolean needsOnlyRemedies(Tried start) {
    boolean backend = baseline.findings().stream().anyMatch(one -> one.blame() == Blame.BACKEND);
    boolean met = goal.isMetBy(baseline.results().figure()) && goal.isMetBy(start.figure());
    return (met || start.isHalf() || (backend && aim.isMetBy(start.figure())))
        && verify(start, "the first recipe");
  }

  private boolean searchIntegers() {
    List<Candidate> candidates = uniformRecipes.integers();
    var unverified = new ArrayList<Tried>();
    for (int i = 0; i < candidates.size(); i++) {
      Tried tried = tryUniform(candidates.get(i)).orElse(null);
      // The margin alone is not worth wider weights.
      boolean widerNext =
          i + 1 == candidates.size()
              || weightBits(candidates.get(i + 1)) > weightBits(candidates.get(i));
      if (tried != null && !(widerNext ? goal : aim).isMetBy(tried.figure())) {
        unverified.add(tried);
      } else if (tried != null && verifyNear(tried)) {
        return true;
      }
    }
    return verifyTheBest(unverified);
  }

  /** Verifies the most accurate of these, and then any that may beat all that have run. */
  private boolean verifyTheBest(List<Tried> unverified) {
    var left = new ArrayList<>(unverified);
    while (true) {
      left.removeIf(
          one ->
              verified.stream()
                  .anyMatch(ran -> ran.sqnr() > one.trial().worst() - Pruning.WORTHWHILE_DB));
      Tried best =
          cheapestNearTheBest(left, Tried::score, one -> costs.relativeBytes(one.recipe()))
              .orElse(null);
      if (best == null || verifyNear(best)) {
        return best != null;
      }
      left.removeIf(one -> one.equals(best));
    }
  }

  private Optional<Tried> tryUniform(Candidate candidate) {
    Recipe recipe = candidate.recipe();
    String name = recipe.precision() + " with the free fixes";
    // Mixing will most likely ask which of the 8-bit activations are the noisiest.
    boolean narrow = UniformRecipes.precision(recipe).activationBits() == 8;
    Optional<Tried> tried =
        baseline.isDecoder()
            ? new Accumulation(attempts, aim).of(candidate)
            : attempts.trial(
                candidate,
                "try " + recipe.precision(),
                narrow ? Ranking.ACTIVATIONS : Ranking.NONE);
    if (tried.isEmpty()) {
      attempts.noteDropped(recipe.precision(), recipe);
      tried =
          attempts.failure(recipe).isPresent() ? withoutTheFailingFix(candidate) : Optional.empty();
    }
    if (tried.isEmpty() && !uniform.isEmpty() && costs.isOnlyTooLarge(recipe)) {
      name = "parts at " + recipe.precision();
      tried = mixing.withinLimits(uniform.getLast(), UniformRecipes.precision(recipe), aim);
    }
    if (tried.isPresent()) {
      measurePrecision(tried.get(), tried.get().figure(), false);
      uniform.add(tried.get());
      summary.tried(name, tried.get().figure());
    }
    return tried;
  }

  private Optional<Tried> withoutTheFailingFix(Candidate candidate) {
    return candidate.changes(Change.Kind.FREE, Change.Kind.GUARD).stream()
        .flatMap(
            one -> attempts.trial(candidate.without(one), "find what does not quantize").stream())
        .findFirst();
  }

  /**
   * Verifies a cheaper mixture that is about as good as {@code wide}, or else that recipe itself.
   */
  private boolean verifyNear(Tried wide) {
    if (baseline.isDecoder()) {
      return verify(wide, wide.recipe().precision());
    }
    Goal wanted =
        goal.metric().isPresent()
            ? new Goal(Math.min(goal.least(), wide.figure()), goal.metric())
            : new Goal(
                Math.min(aim.least(), wide.figure() - Pruning.WORTHWHILE_DB), Optional.empty());
    Optional<Tried> cheaper =
        Stream.concat(mixtures(wide, wanted), advised(wide, wanted))
            .filter(one -> goal.isMetBy(one.figure()) || !goal.isMetBy(wide.figure()))
            .min(Comparator.comparingDouble(one -> costs.relativeBytes(one.recipe())));
    var pruning = new Pruning(attempts, costs, goal);
    if (cheaper.isPresent() && verify(pruning.of(cheaper.get()), "mixed precision")) {
      return true;
    }
    boolean isAsGood =
        cheaper.isPresent()
            && verified.stream()
                .anyMatch(one -> wanted.isMetBy(one.figure() + Pruning.WORTHWHILE_DB));
    return (!isAsGood || goal.isMetBy(wide.figure()))
        && verify(pruning.of(wide), wide.recipe().precision());
  }

  /**
   * Mixtures of {@code wide} with each narrower recipe that differs in activations or in weights.
   */
  private Stream<Tried> mixtures(Tried wide, Goal wanted) {
    Precision bits = UniformRecipes.precision(wide.recipe());
    var nearest = new LinkedHashMap<Boolean, Tried>();
    for (Tried narrow : uniform.subList(0, uniform.indexOf(wide))) {
      Precision own = UniformRecipes.precision(narrow.recipe());
      boolean sameWeights = own.weightBits() == bits.weightBits();
      if (!own.isHalf() && sameWeights != (own.activationBits() == bits.activationBits())) {
        nearest.put(sameWeights, narrow);
      }
    }
    return nearest.values().stream().flatMap(one -> mixing.between(one, wide, wanted).stream());
  }

  /** The baseline's bits with the parts that the findings advise, if that beats {@code wide}. */
  private Stream<Tried> advised(Tried wide, Goal wanted) {
    Recipe start = baseline.recipe();
    List<Change> changes =
        baseline.findings().stream()
            .flatMap(finding -> finding.remedies().stream().limit(1))
            .filter(remedy -> remedy.recipe().precision().equals(start.precision()))
            .filter(remedy -> !Costs.addsToTheCpu(start, remedy.recipe()))
            .filter(remedy -> !remedy.recipe().options().parts().equals(start.options().parts()))
            .flatMap(remedy -> new Promotions(baseline).advisedBy(remedy.recipe()).stream())
            .toList();
    Candidate candidate = uniform.getFirst().candidate().with(changes);
    boolean isCheaper =
        costs.relativeBytes(candidate.recipe()) < costs.relativeBytes(wide.recipe());
    if (changes.isEmpty()
        || !isCheaper
        || !candidate.recipe().precision().equals(start.precision())) {
      return Stream.empty();
    }
    return mixing
        .of(uniform.getFirst(), changes)
        .filter(one -> wanted.isMetBy(one.figure()))
        .stream();
  }

  private boolean searchHalves() {
    for (Candidate candidate : uniformRecipes.halves()) {
      Recipe recipe = candidate.recipe();
      Optional<Tried> tried = attempts.trial(candidate, "try " + recipe.precision());
      if (tried.isPresent()) {
        // Narrower weights cannot do better, and are tried only if the limits rule these out.
        boolean promising =
            verified.stream().allMatch(one -> tried.get().score() > one.tried().score() + 1);
        return (promising || goal.isMetBy(tried.get().figure()))
            && verify(new Pruning(attempts, costs, goal).of(tried.get()), recipe.precision());
      }
      attempts.noteDropped(recipe.precision(), recipe);
    }
    return false;
  }

  /** Where even 16 bits are too few, the noisiest operators go to the CPU, in float. */
  private boolean searchTheCpu() {
    Verified best =
        verified.stream()
            .filter(one -> !one.tried().isHalf())
            .max(Comparator.comparingDouble(Verified::sqnr))
            .filter(one -> !goal.isMetBy(one.tried().figure()))
            .orElse(null);
    if (best == null || limits.keepsBits() || limits.keepsCpu()) {
      return false;
    }
    double allowed = Mixing.noise(withMargin(Diagnosis.leastDecibels(goal)));
    return mixing
        .onCpu(best.tried(), best.probe().results().layers(), allowed, goal)
        .filter(one -> verify(one, "float on the CPU"))
        .isPresent();
  }

  /** Whether the candidate, as far as it compiles, meets the goal where it runs. */
  private boolean verify(Tried tried, String name) {
    Optional<Verified> ran = verification.of(tried);
    ran.ifPresent(verified::add);
    if (ran.isPresent() && tried.isHalf()) {
      double alone =
          attempts
              .probe(tried.recipe(), name)
              .map(one -> one.results().figure())
              .orElse(Double.NaN);
      measurePrecision(tried, alone, baseline.onDevice());
    }
    ran.filter(one -> Math.abs(one.figure() - tried.figure()) > 1)
        .ifPresent(one -> summary.tried(name + " as it runs", one.figure()));
    return ran.filter(one -> goal.isMetBy(one.figure())).isPresent();
  }

  /** Sets what another precision gave against what the baseline's gives with the free fixes. */
  private void measurePrecision(Tried tried, double figure, boolean onDevice) {
    double before = uniform.isEmpty() ? Double.NaN : uniform.getFirst().figure();
    for (Change change : tried.candidate().changes(Change.Kind.PRECISION)) {
      attempts.measured(change, before, figure, onDevice);
    }
  }

  /** The cheapest that meets the goal; or else the cheapest of the most accurate. */
  private Optional<Verified> chosen() {
    ToDoubleFunction<Verified> cost =
        one -> costs.of(one.tried().recipe(), one.probe().partitions());
    return verified.stream()
        .filter(one -> goal.isMetBy(one.figure()))
        .min(Comparator.comparingDouble(cost))
        .or(() -> cheapestNearTheBest(verified, Verified::sqnr, cost));
  }

  private static <T> Optional<T> cheapestNearTheBest(
      List<T> all, ToDoubleFunction<T> decibels, ToDoubleFunction<T> cost) {
    double best = all.stream().mapToDouble(decibels).max().orElse(0);
    return all.stream()
        .filter(one -> decibels.applyAsDouble(one) >= best - Pruning.WORTHWHILE_DB)
        .min(Comparator.comparingDouble(cost));
  }

  /** The start's trial does not see the device, so its report may show it to be worse than that. */
  private boolean isNoWorse(Verified best, Tried start) {
    return goal.isMetBy(best.figure())
        || best.figure() >= Math.min(start.figure(), baseline.results().figure());
  }

  private SearchResult result(Verified chosen) {
    return result(
        chosen.tried(), chosen.tried().isHalf() ? chosen.figure() : chosen.tried().figure());
  }

  private SearchResult result(Tried chosen, double figure) {
    return summary.of(chosen, figure, Stream.concat(uniform.stream(), mixing.tried().stream()));
  }

  private static int weightBits(Candidate candidate) {
    return UniformRecipes.precision(candidate.recipe()).weightBits();
  }
}
