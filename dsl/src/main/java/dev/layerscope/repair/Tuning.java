package dev.layerscope.repair;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.forecast.Forecast;
import dev.layerscope.forecast.NodeRecipe;
import dev.layerscope.graph.Sample;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.Bisection;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Tries recipes as what-ifs on one lowered network: first what is free, then what costs bits. */
final class Tuning {
  private static final int MOST_PRUNED = 48;
  private static final double WORTHWHILE_DB = 0.5;
  // Where the goal is out of reach, the last decibel would take most of the promotions.
  private static final double KNEE_DB = 1;
  private static final double MOSTLY = 0.6;
  private static final double HEADROOM = 2;

  private record FreeFix(String description, UnaryOperator<Recipe> edit) {}

  private static final List<FreeFix> FREE_FIXES =
      List.of(
          new FreeFix("Per-channel weights in linears", Recipe::perChannelLinear),
          new FreeFix("Per-channel weights in convolutions", Tuning::perChannelConv),
          new FreeFix("Min-max observer", recipe -> recipe.observer(Observer.MIN_MAX)));

  private final WhatIfRunner whatIfs;
  private final BuildSpec spec;
  private final Recipe lowered;
  private final Goal goal;
  private final Set<Promotion.Kind> allowed;
  private final Consumer<String> progress;
  private final TargetCapabilities capabilities;
  private final Forecast forecast;
  private final List<Sample> samples;
  private final Map<Recipe, Double> accuracies = new HashMap<>();
  private final List<AppliedFix> applied = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private List<CurvePoint> curve = List.of();
  private Recipe recipe;

  /** {@code whatIfs} has the network of {@code lowered}. Costs are relative to {@code spec}. */
  Tuning(
      WhatIfRunner whatIfs,
      BuildSpec spec,
      Recipe lowered,
      Goal goal,
      Set<Promotion.Kind> allowed,
      Consumer<String> progress) {
    this.progress = progress;
    this.whatIfs = whatIfs;
    this.spec = spec;
    this.lowered = lowered;
    this.goal = goal;
    this.allowed = allowed;
    capabilities = new TargetCapabilities(spec.target(), spec.recipe());
    forecast = Forecast.quick(whatIfs, lowered, spec.calibration());
    // A mean of a task metric needs more samples than a worst SQNR does.
    samples =
        Sample.spread(
            spec.calibration(),
            goal.metric().isPresent() ? Forecast.MOST_RANGE_SAMPLES : Forecast.MOST_SAMPLES);
    recipe = lowered;
  }

  SearchResult run() {
    if (!goal.isMetBy(accuracy(recipe)) && recipe.isQuantized()) {
      takeFreeFixes();
    }
    if (!goal.isMetBy(accuracy(recipe))) {
      promote();
    }
    if (recipe.isQuantized() && recipe.options().headroom().isEmpty()) {
      addHeadroom();
    }
    if (!applied.isEmpty() && recipe.isQuantized()) {
      complete();
    }
    return new SearchResult(recipe, applied, curve, notes);
  }

  /**
   * No calibration sample is clipped by a range that it helped to set. So half of them set the
   * ranges here, and the others stand for samples yet to come.
   */
  private void addHeadroom() {
    List<Sample> all = Sample.spread(spec.calibration(), 2 * Forecast.MOST_SAMPLES);
    if (all.size() < 2 || !hasWideActivations()) {
      return;
    }
    List<Sample> unseen = all.subList(all.size() / 2, all.size());
    var fromHalf = Forecast.calibratedOn(whatIfs, lowered, all.subList(0, all.size() / 2));
    Recipe roomy = recipe.observer(Observer.MIN_MAX).headroom(HEADROOM);
    double without = whatIfs.measure(fromHalf.withFittingBiases(recipe).edits(), unseen);
    double with = whatIfs.measure(fromHalf.withFittingBiases(roomy).edits(), unseen);
    double slack = goal.metric().isPresent() ? 0 : WORTHWHILE_DB;
    if (!goal.isMetBy(without - 4 * slack) && with > without + slack) {
      String fix = "Twice the min-max range at 16 bits, judged on samples held out of calibration";
      applied.add(new AppliedFix(fix, without, with, false));
      recipe = roomy;
    }
  }

  private boolean hasWideActivations() {
    return whatIfs.network().graph().nodes().stream()
        .anyMatch(node -> NodeRecipe.of(recipe, node).activationBits() == 16);
  }

  /** Adds what the fixes need in order to work. */
  private void complete() {
    if (forecast.of(recipe).needsFittedBiases()) {
      recipe = recipe.fitBiases();
      extendLastFix(", with the biases fitted into 32 bits");
    }
    if (hasWideActivations() && !capabilities.forWideCodes(recipe).equals(recipe)) {
      recipe = capabilities.forWideCodes(recipe);
      extendLastFix(", with uint16 codes");
    }
  }

  private void extendLastFix(String words) {
    AppliedFix last = applied.removeLast();
    applied.add(new AppliedFix(last.fix() + words, last.before(), last.after(), false));
  }

  /** Causes hide one another, so a fix is dropped only if it is useless beside all the others. */
  private void takeFreeFixes() {
    progress.accept("search: fixes that cost nothing");
    var kept = new ArrayList<>(FREE_FIXES);
    kept.removeIf(free -> edits(free.edit().apply(recipe)).equals(edits(recipe)));
    for (FreeFix free : List.copyOf(kept)) {
      List<FreeFix> others = kept.stream().filter(other -> !other.equals(free)).toList();
      if (promise(with(others)) > promise(with(kept)) - WORTHWHILE_DB) {
        kept.remove(free);
      }
    }
    for (FreeFix free : kept) {
      if (!goal.isMetBy(accuracy(recipe))) {
        take(free.description(), free.edit().apply(recipe));
      }
    }
  }

  /** Convolutions are per channel by default, so only an explicit setting is changed. */
  private static Recipe perChannelConv(Recipe recipe) {
    return recipe.options().perChannelConv().isEmpty() ? recipe : recipe.perChannelConv(true);
  }

  private Recipe with(List<FreeFix> fixes) {
    Recipe result = recipe;
    for (FreeFix free : fixes) {
      result = free.edit().apply(result);
    }
    return result;
  }

  /** A recipe's SQNR plus its SQNR with more bits, the latter capped a little over the goal. */
  private double promise(Recipe tried) {
    List<Sample> some = Sample.spread(samples, Forecast.MOST_SAMPLES);
    double now = whatIfs.sqnr(edits(tried), some);
    Recipe widest = Promotion.apply(tried, moreBits(tried), whatIfs.network());
    double atBest = whatIfs.sqnr(edits(widest), some);
    return now + (goal.metric().isPresent() ? atBest : Math.min(atBest, goal.least() + 10));
  }

  private List<Promotion> candidates(Recipe from) {
    return Promotion.candidates(whatIfs.network(), forecast, from, capabilities).stream()
        .filter(promotion -> allowed.contains(promotion.kind()))
        .toList();
  }

  private List<Promotion> moreBits(Recipe from) {
    return candidates(from).stream()
        .filter(promotion -> promotion.kind() != Promotion.Kind.CPU)
        .toList();
  }

  private void promote() {
    progress.accept("search: rank the modules");
    List<Promotion> ranked = ranked();
    double best = accuracy(promoted(ranked));
    double slack = goal.metric().isPresent() || goal.isMetBy(best) ? 0 : KNEE_DB;
    double wanted = Math.min(goal.least(), best - slack);
    if (!goal.isMetBy(best)) {
      String reached = Numbers.brief(best) + (goal.metric().isPresent() ? "" : " dB");
      notes.add(
          "With every promotion that %s can compile, the calibration samples reach %s on the host."
              .formatted(spec.target(), reached));
    }
    if (wanted <= accuracy(recipe) + slack) {
      return;
    }
    progress.accept("search: choose the fewest");
    List<Promotion> chosen = fewest(ranked, wanted);
    if (coversMostActivations(chosen, ranked)) {
      take("16-bit activations throughout", recipe.withPrecision(Recipe.A16W8));
      notes.clear();
      if (!goal.isMetBy(accuracy(recipe))) {
        promote();
      }
      return;
    }
    progress.accept("search: accuracy against cost");
    curve = curve(chosen, ranked);
    for (Promotion.Kind kind : Promotion.Kind.values()) {
      List<Promotion> own = chosen.stream().filter(promotion -> promotion.kind() == kind).toList();
      if (!own.isEmpty()) {
        take(Promotion.describe(own, whatIfs.network()), promoted(own));
      }
    }
  }

  /** Sorts promotions by the noise that each removes. The slow CPU is only a last resort. */
  private List<Promotion> ranked() {
    List<Promotion> bits = moreBits(recipe);
    boolean enough = goal.isMetBy(accuracy(promoted(bits)));
    GraphEdits whole = edits(recipe);
    Sample worst =
        Collections.min(
            Sample.spread(samples, Forecast.MOST_SAMPLES),
            Comparator.comparingDouble(sample -> whatIfs.sqnr(whole, List.of(sample))));
    double now = whatIfs.sqnr(whole, List.of(worst));
    Map<Promotion, Double> alone =
        Maps.toMap(
            enough ? bits : candidates(recipe),
            promotion -> whatIfs.sqnr(promotion.share(whole, forecast, whatIfs), List.of(worst)));
    double notable = (goal.metric().isPresent() ? now : goal.least()) + 6;
    return alone.entrySet().stream()
        .filter(
            entry ->
                entry.getKey().kind() != Promotion.Kind.CPU
                    || (entry.getValue() < notable && !hasWiderWeightsFor(entry.getKey(), bits)))
        .sorted(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey)
        .toList();
  }

  private static boolean hasWiderWeightsFor(Promotion promotion, List<Promotion> bits) {
    return bits.stream()
        .filter(other -> other.kind() == Promotion.Kind.WEIGHTS)
        .anyMatch(other -> other.nodes().equals(promotion.nodes()));
  }

  /** The shortest prefix of the ranking that is enough, without the promotions it can spare. */
  private List<Promotion> fewest(List<Promotion> ranked, double wanted) {
    int count =
        Bisection.first(ranked.size(), head -> reaches(promoted(ranked.subList(0, head)), wanted));
    List<Promotion> chosen = ranked.subList(0, count);
    for (Promotion promotion : Iterables.limit(chosen.reversed(), MOST_PRUNED)) {
      List<Promotion> fewer = chosen.stream().filter(other -> !other.equals(promotion)).toList();
      chosen = reaches(promoted(fewer), wanted) ? fewer : chosen;
    }
    return chosen;
  }

  private boolean coversMostActivations(List<Promotion> chosen, List<Promotion> all) {
    Predicate<Promotion> widens = promotion -> promotion.kind() == Promotion.Kind.ACTIVATIONS;
    return recipe.precision().equals(Recipe.A8W8.precision())
        && chosen.stream().filter(widens).count() > MOSTLY * all.stream().filter(widens).count();
  }

  /** The chosen promotions one after another, and then the rest, in ever longer strides. */
  private List<CurvePoint> curve(List<Promotion> chosen, List<Promotion> ranked) {
    List<Promotion> order = Stream.concat(chosen.stream(), ranked.stream()).distinct().toList();
    var counts = new TreeSet<>(List.of(0, chosen.size(), order.size()));
    IntStream.iterate(1, count -> count < order.size(), count -> 2 * count).forEach(counts::add);
    double original = (double) forecast.of(spec.recipe()).bytes();
    var points = new ArrayList<CurvePoint>();
    for (int count : counts) {
      Recipe tried = promoted(order.subList(0, count));
      double cost = forecast.of(tried).bytes() / original;
      points.add(new CurvePoint(count, cost, accuracy(tried), count == chosen.size()));
    }
    return List.copyOf(points);
  }

  private Recipe promoted(List<Promotion> promotions) {
    return Promotion.apply(recipe, promotions, whatIfs.network());
  }

  private void take(String description, Recipe next) {
    applied.add(new AppliedFix(description, accuracy(recipe), accuracy(next), false));
    recipe = next;
  }

  private GraphEdits edits(Recipe tried) {
    return forecast.withFittingBiases(tried).edits();
  }

  private double accuracy(Recipe tried) {
    return accuracies.computeIfAbsent(tried, _ -> whatIfs.measure(edits(tried), samples));
  }

  /** An SQNR is settled by the first sample that misses it. */
  private boolean reaches(Recipe tried, double wanted) {
    if (goal.metric().isPresent() || accuracies.containsKey(tried)) {
      return accuracy(tried) >= wanted;
    }
    GraphEdits edits = edits(tried);
    return samples.stream().allMatch(sample -> whatIfs.sqnr(edits, List.of(sample)) >= wanted);
  }
}
