package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.Limitations;
import dev.layerscope.pipeline.Plan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * From the report of one recipe, the what-if of another is within 3 dB of that recipe's own report,
 * or is refused. {@code -Dforecast.seed}, {@code -Dforecast.rounds} and {@code
 * -Dforecast.models=file.py:factory,...} try more.
 */
@Tag("slow")
class ForecastPropertyTest {
  private static final long SEED = Long.getLong("forecast.seed", 1);
  private static final int ROUNDS = Integer.getInteger("forecast.rounds", 1);
  private static final List<String> MODELS =
      Splitter.on(',')
          .splitToList(
              System.getProperty(
                  "forecast.models",
                  "forecasts.py:convolutional,forecasts.py:attention,forecasts.py:gated"));
  private static final int USUAL_RECIPES = 4;
  private static final double TOLERANCE_DB = 3;

  private final RandomRecipes recipes = new RandomRecipes(SEED);
  private final Set<Recipe> asked = new HashSet<>();
  private final List<String> wrong = new ArrayList<>();
  private final List<String> usualRefusals = new ArrayList<>();
  private int answered;
  private int refused;
  private int unlowered;
  private double worst;

  @Test
  void aForecastIsNearTheRealQuantizationOrRefused() {
    for (String source : MODELS) {
      var subject = new Subject(source);
      for (int round = 0; round < ROUNDS; round++) {
        subject.tryRecipes(round);
      }
    }
    System.out.printf(
        Locale.ROOT,
        "Seed %d: %d pairs answered, worst by %.2f dB; %d refused; %d recipes did not lower.%n",
        SEED,
        answered,
        worst,
        refused,
        unlowered);

    assertThat(wrong).isEmpty();
    assertThat(usualRefusals).allMatch(message -> message.contains("read at two widths"));
    assertThat(answered).isGreaterThanOrEqualTo(12 * MODELS.size() * Math.ceilDiv(ROUNDS, 2));
    List<RecipeValues> tried = asked.stream().map(one -> RecipeValues.of(one.options())).toList();
    assertThat(tried).map(RecipeValues::precision).contains(Precision.values());
    assertThat(tried).flatMap(one -> one.values().keySet()).contains(RecipeOption.values());
  }

  private final class Subject {
    private final String source;
    private final Exported model;
    private final Map<Recipe, Optional<Report>> reports = new HashMap<>();

    Subject(String source) {
      this.source = source;
      model = Tools.model(Tools.PYTHON_SOURCES.resolve(source).toString()).export();
    }

    /** In every second round, all the recipes have one unusual option in common. */
    void tryRecipes(int round) {
      Recipe plain =
          Stream.generate(recipes::plain)
              .limit(12)
              .filter(recipe -> report(recipe).isPresent())
              .findFirst()
              .orElseThrow();
      Report first = report(plain).orElseThrow();
      boolean onlyUsual = round % 2 == 0;
      Recipe base = onlyUsual ? plain : recipes.unusual(plain, first);
      var usual = new LinkedHashSet<>(List.of(base));
      for (int i = 0; i < USUAL_RECIPES; i++) {
        usual.add(recipes.usual(base, first));
      }
      var all = new LinkedHashSet<>(usual);
      all.add(onlyUsual ? recipes.unusual(plain, first) : plain);
      all.removeIf(recipe -> report(recipe).isEmpty());
      for (Recipe from : all) {
        for (Recipe to : all) {
          Optional<String> refusal = check(from, to);
          if (onlyUsual && usual.contains(from) && usual.contains(to)) {
            refusal.ifPresent(usualRefusals::add);
          }
        }
      }
      // A recipe is quantized only if its what-if is answered.
      for (Recipe to : recipes.everyUnusual(plain, first)) {
        var _ = check(plain, to);
      }
    }

    /** Returns the message, if the what-if is refused. */
    private Optional<String> check(Recipe from, Recipe to) {
      asked.add(to);
      WhatIf forecast;
      try {
        forecast = report(from).orElseThrow().whatIf(to);
      } catch (LayerscopeException refusal) {
        assertThat(refusal)
            .as("%s, from %s to %s", source, from, to)
            .hasMessageContainingAll("cannot foresee", "quantize(" + to + ").compare(target)");
        refused++;
        return Optional.of(refusal.toString());
      }
      assertThat(forecast.recipe()).isEqualTo(to);
      report(to).ifPresent(real -> judge(from, forecast, real.results().figure()));
      return Optional.empty();
    }

    private void judge(Recipe from, WhatIf forecast, double real) {
      double error = forecast.figure() == real ? 0 : Math.abs(forecast.figure() - real);
      boolean same = from.equals(forecast.recipe());
      answered += same ? 0 : 1;
      worst = Math.max(worst, error);
      if (!(error <= (same ? 0.01 : TOLERANCE_DB))) {
        wrong.add(
            "%n%s, from %s to %s: %.2f dB, really %.2f dB"
                .formatted(source, from, forecast.recipe(), forecast.figure(), real));
      }
    }

    /** Empty if ExecuTorch cannot quantize or lower the recipe. */
    private Optional<Report> report(Recipe recipe) {
      return reports.computeIfAbsent(
          recipe,
          _ ->
              lowers(recipe)
                  ? Optional.of(model.quantize(recipe).compare(Tools.HTP))
                  : Optional.empty());
    }

    /** A comparison would go on to search for another recipe that does. */
    private boolean lowers(Recipe recipe) {
      try (var job = new Job(_ -> {})) {
        Limitations.check(recipe, Tools.HTP);
        Plan plan = model.quantize(recipe).model().plan(Tools.HTP, job);
        var _ = Tools.SHARED.toolchain().lower(plan, Plan.Purpose.HOST, job);
        return true;
      } catch (LayerscopeException _) {
        unlowered++;
        return false;
      }
    }
  }
}
