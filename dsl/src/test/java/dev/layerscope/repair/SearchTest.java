package dev.layerscope.repair;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Output;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.tensor.DType;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** The search's choices, on a workshop whose recipes have given outcomes. */
class SearchTest {
  private static final Recipe START = Recipe.A16W8;

  private static Search.Probe probe(double sqnr, Remedy... remedies) {
    var worst = Optional.of(new Deviations.WorstSample(0, sqnr));
    var output =
        new Output(
            "y",
            new Deviations(Optional.empty(), Optional.empty(), Optional.empty(), worst),
            List.of());
    var checks = new Checks(OptionalDouble.empty(), OptionalDouble.empty(), 0, List.of());
    var layer =
        new LayerInfo(
            "y",
            "forward",
            0,
            OptionalInt.empty(),
            "y",
            0,
            "log",
            "",
            "",
            "",
            "log",
            "npu",
            DType.FLOAT32,
            List.of(),
            Optional.empty());
    var fault =
        new FindingData(
            "backend-op",
            Blame.BACKEND,
            layer,
            List.of("y"),
            OptionalDouble.empty(),
            "",
            "",
            List.of(remedies),
            true);
    return new Search.Probe(
        new Results(
            RanOn.HTP_EMULATOR,
            Side.FLOAT,
            1,
            List.of(output),
            List.of(),
            checks,
            Optional.empty()),
        remedies.length == 0 ? List.of() : List.of(fault));
  }

  /** Recipes without a probe do not compile. Each tuning gives the next of {@code tunings}. */
  private static SearchResult search(Map<Recipe, Search.Probe> probes, Recipe... tunings) {
    return search(START, probes, tunings);
  }

  private static SearchResult search(
      Recipe start, Map<Recipe, Search.Probe> probes, Recipe... tunings) {
    Iterator<Recipe> next = List.of(tunings).iterator();
    var trials =
        new Search.Trials() {
          @Override
          public Search.Probe probe(Recipe recipe, Goal goal) {
            return Optional.ofNullable(probes.get(recipe))
                .orElseThrow(() -> new LayerscopeException("Cannot lower"));
          }

          @Override
          public SearchResult withWhatIfs(
              Recipe recipe, Function<WhatIfRunner, SearchResult> work) {
            return new SearchResult(
                next.hasNext() ? next.next() : recipe, List.of(), List.of(), List.of());
          }

          @Override
          public void announce(String activity) {}
        };
    return new Search(
            new BuildSpec(start, Target.of(Backend.HTP, Soc.SM8850), List.of()),
            Search.DEFAULT_GOAL,
            trials)
        .run();
  }

  @Test
  void aRemedyThatDoesHarmOrDoesNotCompileGivesWayToTheNext() {
    Recipe good = START.onCpu("y");
    Search.Probe first =
        probe(
            28,
            new Remedy("harmful", Recipe.A8W8),
            new Remedy("broken", Recipe.A16W16),
            new Remedy("good", good));

    SearchResult outcome = search(Map.of(START, first, Recipe.A8W8, probe(10), good, probe(40)));

    assertThat(outcome.recipe()).isEqualTo(good);
    assertThat(outcome.steps()).containsExactly(new AppliedFix("good", 28, 40, true));
    assertThat(outcome.notes()).containsExactly("Tried and dropped: broken. Cannot lower");
  }

  @Test
  void aTuningThatDoesNotCompileIsFollowedByPlainerOnes() {
    Recipe plain = START.perChannelLinear();

    assertThat(
            search(Map.of(START, probe(10), plain, probe(31)), Recipe.A16W16, Recipe.A16W16, plain)
                .recipe())
        .isEqualTo(plain);
  }

  @Test
  void aTuningThatTheDeviceRefutesIsNotReturned() {
    assertThat(search(Map.of(START, probe(25), Recipe.A16W16, probe(12)), Recipe.A16W16).recipe())
        .isEqualTo(START);
  }

  @Test
  void whereNoMixtureCompilesEveryActivationIsWidened() {
    Recipe mixed = Recipe.A8W8.atenNodes(Recipe.A16W8, "y");

    SearchResult outcome =
        search(
            Recipe.A8W8,
            Map.of(Recipe.A8W8, probe(10), Recipe.A16W8, probe(40)),
            mixed,
            mixed,
            mixed);

    assertThat(outcome.recipe()).isEqualTo(Recipe.A16W8);
    assertThat(outcome.steps())
        .containsExactly(new AppliedFix("16-bit activations throughout", 10, 40, true));
  }
}
