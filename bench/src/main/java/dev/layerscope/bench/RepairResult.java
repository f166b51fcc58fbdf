package dev.layerscope.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Stopwatch;
import com.google.common.math.Quantiles;
import dev.layerscope.Layerscope;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What a repair with 8-bit weights made of one pretrained model.
 *
 * @param uniform the best of the uniform recipes, if the repair missed its goal
 * @param size the repaired program's, over the first one's
 * @param time the repair's, over that of the first report
 */
record RepairResult(
    String name,
    double before,
    double after,
    OptionalDouble uniform,
    double size,
    double time,
    Recipe recipe) {
  static final String HEADING =
      """
      | Model | At 8a8w | Repaired | Best uniform | Size | Time | Recipe |
      |---|---|---|---|---|---|---|""";

  private static final double GOAL_DB = 30;
  private static final double NEAR_DB = 1;
  private static final double MOST_TIME = 3;

  /** The first call of {@code compare} must begin with the export, and find nothing cached. */
  static RepairResult of(String name, Function<Recipe, Report> compare, boolean verbose) {
    Stopwatch watch = Stopwatch.createStarted();
    Report report = compare.apply(Recipe.A8W8);
    double reportMillis = (double) watch.elapsed().toMillis();
    Repair repair = report.repair(Layerscope.limits().maxWeightBits(8));
    double time = (watch.elapsed().toMillis() - reportMillis) / reportMillis;
    if (verbose) {
      System.out.println("\n" + repair + "\n");
    }
    double[] bytes = repair.summary().numberColumn("program bytes").asDoubleArray();
    OptionalDouble uniform =
        uniformRecipes(repair.recipe())
            .filter(_ -> !repair.reached())
            .mapToDouble(recipe -> compare.apply(recipe).results().worstSqnr())
            .max();
    return new RepairResult(
        name,
        report.results().worstSqnr(),
        repair.after().results().worstSqnr(),
        uniform,
        bytes[1] / bytes[0],
        time,
        repair.recipe());
  }

  /** 16-bit activations and 8-bit weights: as a person would set them, and with every free fix. */
  private static Stream<Recipe> uniformRecipes(Recipe repaired) {
    Recipe base = Recipe.A16W8.foldConstants().perChannelLinear().fitBiases();
    Recipe masked =
        repaired.options().maskLimit().stream().mapToObj(base::limitMasks).findAny().orElse(base);
    return Stream.of(
        masked.observer(Observer.MIN_MAX).headroom(2),
        masked.equalize().tuneRanges().tuneWeights().correctBiases());
  }

  /** The targets that these results miss, in words. */
  static List<String> failures(List<RepairResult> all) {
    var failures = new ArrayList<String>();
    for (RepairResult one : all) {
      if (one.after < one.before) {
        failures.add(one.name + " ends under its start");
      }
      if (one.after < one.uniform.orElse(one.after) - NEAR_DB) {
        failures.add(one.name + " ends more than 1 dB under a uniform recipe");
      }
    }
    if (reaching(all) < all.size() * 10 / 12) {
      failures.add("Fewer than 10 in 12 reach 30 dB");
    }
    if (medianTime(all) > MOST_TIME) {
      failures.add("The median repair takes more than 3 times its first report");
    }
    return failures;
  }

  static String summary(List<RepairResult> all) {
    return "%s of %s reach 30 dB. The median repair takes %s times its first report."
        .formatted(reaching(all), all.size(), Numbers.fixed(medianTime(all), 2));
  }

  private static long reaching(List<RepairResult> all) {
    return all.stream().filter(one -> one.after >= GOAL_DB).count();
  }

  private static double medianTime(List<RepairResult> all) {
    return Quantiles.median().compute(all.stream().mapToDouble(RepairResult::time).toArray());
  }

  @Override
  public String toString() {
    return Stream.of(
            "`" + name + "`",
            Numbers.decibels(before),
            Numbers.decibels(after),
            uniform.isPresent() ? Numbers.decibels(uniform.getAsDouble()) : "",
            Numbers.fixed(size, 2),
            Numbers.fixed(time, 1),
            "`" + recipe + "`")
        .collect(joining(" | ", "| ", " |"));
  }
}
