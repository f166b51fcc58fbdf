package dev.layerscope.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.Finding;
import dev.layerscope.Report;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What became of one pretrained model under one recipe.
 *
 * @param cells its row of a Markdown table
 * @param failures the checks that it fails, in words
 */
record ModelResult(List<String> cells, List<String> failures) {
  static final String HEADING =
      """
      | Model | Recipe | Worst output | Answers changed | Findings | Remainder | After the first fix |
      |---|---|---|---|---|---|---|""";

  private static final double MOST_REMAINDER = 0.2;
  private static final double LEAST_WITH_MODULE = 0.98;
  private static final double LEAST_GAIN_DB = 1;

  static ModelResult of(
      String name, Recipe recipe, Function<Recipe, Report> compare, Predicate<Finding> reproduces) {
    Report report = compare.apply(recipe);
    var failures = new ArrayList<>(failures(report, reproduces));
    // If the recipe does not lower, the report already uses the fix for that, so it is skipped.
    Optional<Finding> top =
        report.findings().stream()
            .filter(finding -> !Causes.has(finding.cause(), Cause.Trait.REPLACES_THE_RECIPE))
            .findFirst();
    String afterwards = top.map(finding -> tryFix(report, finding, compare, failures)).orElse("");
    String worst = Numbers.decibels(report.results().worstSqnr());
    String causes =
        report.findings().stream()
            .map(finding -> "`" + finding.cause() + "`")
            .distinct()
            .collect(joining(", "));
    String remainder = Numbers.percent(report.budget().remainder());
    return new ModelResult(
        List.of(name, recipe.precision(), worst, answers(report), causes, remainder, afterwards),
        failures);
  }

  private static List<String> failures(Report report, Predicate<Finding> reproduces) {
    var failures = new ArrayList<String>();
    for (Finding finding : report.findings()) {
      if (finding.cause().equals("unexplained")) {
        failures.add("A finding is unexplained: " + finding.evidence());
      } else if (finding.blame() == Blame.BACKEND && !reproduces.test(finding)) {
        failures.add("Not reproduced: " + finding.cause() + " at " + finding.layer());
      }
    }
    if (report.budget().remainder() >= MOST_REMAINDER) {
      failures.add("The budget's remainder is " + Numbers.percent(report.budget().remainder()));
    }
    List<Layer> layers = report.results().layers();
    long placed =
        layers.stream()
            .map(Layer::info)
            .filter(row -> !row.module().isEmpty() && !row.source().isEmpty())
            .count();
    if (placed < LEAST_WITH_MODULE * layers.size()) {
      failures.add("Only %s of %s rows have a module and a line".formatted(placed, layers.size()));
    }
    return failures;
  }

  private static String tryFix(
      Report before, Finding finding, Function<Recipe, Report> compare, List<String> failures) {
    if (finding.recipe().isEmpty()) {
      failures.add("The first finding has nothing to try");
      return "";
    }
    Report after = compare.apply(finding.recipe().get());
    List<String> left = Lists.transform(after.findings(), Finding::cause);
    boolean gains = after.results().worstSqnr() >= before.results().worstSqnr() + LEAST_GAIN_DB;
    if (left.stream().anyMatch(cause -> Causes.has(cause, Cause.Trait.REPLACES_THE_RECIPE))) {
      failures.add("The fix does not lower: " + finding.recipe().get());
    } else if (!gains && left.contains(finding.cause())) {
      failures.add("The fix neither gains nor removes its finding: " + finding.recipe().get());
    }
    return Numbers.decibels(after.results().worstSqnr())
        + (gains || left.contains(finding.cause()) ? "" : ", and the finding is gone");
  }

  private static String answers(Report report) {
    Matcher counted =
        Pattern.compile("and (\\d+ of \\d+) answers? changed").matcher(report.toString());
    return counted.find() ? counted.group(1) : "";
  }

  @Override
  public String toString() {
    return cells.stream().collect(joining(" | ", "| ", " |"))
        + failures.stream().map(line -> "\n    FAILED. " + line).collect(joining());
  }
}
