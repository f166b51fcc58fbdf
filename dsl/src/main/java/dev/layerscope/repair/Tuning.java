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

  private record Free(String description, UnaryOperator<Recipe> edit) {}

  private static final List<Free> FREE =
      List.of(
          new Free("Per-channel weights in linears", Recipe::perChannelLinear),
          new Free(
              "Per-channel weights in convolutions",
              recipe ->
                  recipe.options().perChannelConv().isEmpty()
                      ? recipe
                      : recipe.perChannelConv(true)),
          new Free("Min-max observer", recipe -> recipe.observer(Observer.MIN_MAX)));

  private final WhatIfRunner whatIfs;
  private final BuildSpec spec;
  private final Recipe lowered;
  private final Goal goal;
  private final Set<Promotion.Kind> allowed;
  private final Consumer<String> progress;
  private final TargetCapabilities capabilities;
  private final Forecast forecast;
  private final List<Sample> samples;
  private final Map<Recipe, Double> figures = new HashMap<>();
  private final List<AppliedFix> steps = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private List<CurvePoint> curve = List.of();
  private Recipe recipe;

  /** {@code lab} holds the network of {@code lowered}; costs are relative to the plan's recipe. */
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
    forecast = new Forecast(whatIfs, lowered, spec.calibration(), false);
    // A mean of a task metric needs more samples than a worst SQNR does.
    samples =
        Sample.spread(
            spec.calibration(),
            goal.metric().isPresent() ? Forecast.MOST_RANGE_SAMPLES : Forecast.MOST_SAMPLES);
    recipe = lowered;
  }

  SearchResult run() {
    if (!goal.isMetBy(figure(recipe)) && recipe.isQuantized()) {
      takeFreeFixes();
    }
    if (!goal.isMetBy(figure(recipe))) {
      promote();
    }
    if (recipe.isQuantized() && recipe.options().headroom().isEmpty()) {
      addHeadroom();
    }
    if (!steps.isEmpty() && recipe.isQuantized()) {
      complete();
    }
    return new SearchResult(recipe, steps, curve, notes);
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
    var fromHalf = new Forecast(whatIfs, lowered, all.subList(0, all.size() / 2), true);
    Recipe roomy = recipe.observer(Observer.MIN_MAX).headroom(HEADROOM);
    double without = whatIfs.measure(fromHalf.of(recipe).edits(), unseen);
    double with = whatIfs.measure(fromHalf.of(roomy).edits(), unseen);
    double slack = goal.metric().isPresent() ? 0 : WORTHWHILE_DB;
    if (!goal.isMetBy(without - 4 * slack) && with > without + slack) {
      steps.add(
          new AppliedFix(
              "Twice the min-max range at 16 bits, judged on samples held out of calibration",
              without,
              with,
              false));
      recipe = roomy;
    }
  }

  private boolean hasWideActivations() {
    return whatIfs.network().graph().nodes().stream()
        .anyMatch(node -> NodeRecipe.of(recipe, node).activationBits() == 16);
  }

  /** Adds what the fixes need in order to work. */
  private void complete() {
    if (forecast.of(recipe).needsFittedBiases() && !recipe.options().fitBiases()) {
      recipe = recipe.fitBiases();
      extendLastStep(", with the biases fitted into 32 bits");
    }
    if (hasWideActivations() && !capabilities.forWideCodes(recipe).equals(recipe)) {
      recipe = capabilities.forWideCodes(recipe);
      extendLastStep(", with uint16 codes");
    }
  }

  private void extendLastStep(String words) {
    AppliedFix last = steps.removeLast();
    steps.add(new AppliedFix(last.fix() + words, last.before(), last.after(), false));
  }

  /** Causes hide one another, so a fix is dropped only if it is useless beside all the others. */
  private void takeFreeFixes() {
    progress.accept("search: fixes that cost nothing");
    var kept =
        new ArrayList<>(
            FREE.stream()
                .filter(
                    free ->
                        !forecast
                            .of(free.edit().apply(recipe))
                            .edits()
                            .equals(forecast.of(recipe).edits()))
                .toList());
    for (Free free : List.copyOf(kept)) {
      List<Free> others = kept.stream().filter(other -> !other.equals(free)).toList();
      if (promise(with(others)) > promise(with(kept)) - WORTHWHILE_DB) {
        kept.remove(free);
      }
    }
    for (Free free : kept) {
      if (!goal.isMetBy(figure(recipe))) {
        take(free.description(), free.edit().apply(recipe));
      }
    }
  }

  private Recipe with(List<Free> fixes) {
    Recipe result = recipe;
    for (Free free : fixes) {
      result = free.edit().apply(result);
    }
    return result;
  }

  /** How good a recipe is now, plus how good more bits could make it, as far as that is of use. */
  private double promise(Recipe tried) {
    List<Sample> some = Sample.spread(samples, Forecast.MOST_SAMPLES);
    double now = whatIfs.sqnr(forecast.of(tried).edits(), some);
    double atBest =
        whatIfs.sqnr(
            forecast.of(Promotion.apply(tried, moreBits(tried), whatIfs.network())).edits(), some);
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
    double best = figure(promoted(ranked));
    double slack = goal.metric().isPresent() ? 0 : KNEE_DB;
    double wanted = Math.min(goal.least(), best - (goal.isMetBy(best) ? 0 : slack));
    if (!goal.isMetBy(best)) {
      notes.add(
          "With every promotion that %s can compile, the calibration samples reach %s on the host."
              .formatted(
                  spec.target(), Numbers.brief(best) + (goal.metric().isPresent() ? "" : " dB")));
    }
    if (wanted <= figure(recipe) + (goal.isMetBy(best) ? 0 : slack)) {
      return;
    }
    progress.accept("search: choose the fewest");
    List<Promotion> chosen = fewest(ranked, wanted);
    if (coversMostActivations(chosen, ranked)) {
      take("16-bit activations throughout", recipe.withPrecision(Recipe.A16W8));
      notes.clear();
      if (!goal.isMetBy(figure(recipe))) {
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

  /** By the noise that each would take away. The CPU is slow, and is for what bits cannot mend. */
  private List<Promotion> ranked() {
    List<Promotion> bits = moreBits(recipe);
    boolean enough = goal.isMetBy(figure(promoted(bits)));
    GraphEdits whole = forecast.of(recipe).edits();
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
        .anyMatch(
            other ->
                other.kind() == Promotion.Kind.WEIGHTS && other.nodes().equals(promotion.nodes()));
  }

  /** The shortest head of the ranking that is enough, less those that it can do without. */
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
    return counts.stream()
        .map(
            count -> {
              Recipe tried = promoted(order.subList(0, count));
              return new CurvePoint(
                  count,
                  forecast.of(tried).bytes() / original,
                  figure(tried),
                  count == chosen.size());
            })
        .toList();
  }

  private Recipe promoted(List<Promotion> promotions) {
    return Promotion.apply(recipe, promotions, whatIfs.network());
  }

  private void take(String description, Recipe next) {
    steps.add(new AppliedFix(description, figure(recipe), figure(next), false));
    recipe = next;
  }

  private double figure(Recipe tried) {
    return figures.computeIfAbsent(
        tried, _ -> whatIfs.measure(forecast.of(tried).edits(), samples));
  }

  /** An SQNR is settled by the first sample that misses it. */
  private boolean reaches(Recipe tried, double wanted) {
    if (goal.metric().isPresent() || figures.containsKey(tried)) {
      return figure(tried) >= wanted;
    }
    GraphEdits edits = forecast.of(tried).edits();
    return samples.stream().allMatch(sample -> whatIfs.sqnr(edits, List.of(sample)) >= wanted);
  }
}
