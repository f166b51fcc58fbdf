package dev.layerscope.repair;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.SavedRun;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The search's what-ifs, on saved runs. */
class TuningTest {
  private static SearchResult tuned(SavedRun run, double goal, Set<Promotion.Kind> allowed) {
    return run.withWhatIfs(
        (whatIfs, spec) ->
            new Tuning(
                    whatIfs,
                    spec,
                    spec.recipe(),
                    new Goal(goal, Optional.empty()),
                    allowed,
                    _ -> {})
                .run());
  }

  private static SearchResult tuned(SavedRun run, double goal) {
    return tuned(run, goal, EnumSet.allOf(Promotion.Kind.class));
  }

  @Test
  void aFixThatCostsNothingComesBeforeMoreBits() {
    SearchResult found = tuned(SavedRun.CLIPPING, 30);

    assertThat(found.recipe().options().observer()).hasValue(Observer.MIN_MAX);
    assertThat(found.recipe().options().parts()).isEmpty();
    assertThat(found.steps().getFirst().before()).isLessThan(10);
    assertThat(found.steps().getLast().after()).isGreaterThan(30);
  }

  @Test
  void onlyTheModulesThatNeedBitsArePromoted() {
    SearchResult found = tuned(SavedRun.ACTIVATION_OUTLIERS, 32);

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8.modules(Recipe.A16W8, "2", "3"));
    assertThat(found.curve()).extracting(CurvePoint::cost).isSorted().startsWith(1.0);
    assertThat(found.curve())
        .filteredOn(CurvePoint::chosen)
        .singleElement()
        .matches(point -> point.promotions() == 2 && point.accuracy() >= 32);
  }

  @Test
  void aPromotedModuleKeepsTheObserverOfItsPart() {
    Recipe recipe = Recipe.A8W8.modules(Recipe.A8W8.observer(Observer.MIN_MAX), "2");
    var goal = new Goal(32, Optional.empty());
    Set<Promotion.Kind> allowed = EnumSet.allOf(Promotion.Kind.class);

    SearchResult found =
        SavedRun.ACTIVATION_OUTLIERS.withWhatIfs(
            (whatIfs, spec) -> new Tuning(whatIfs, spec, recipe, goal, allowed, _ -> {}).run());

    assertThat(found.recipe().toString())
        .contains("modules(A16W8.observer(MIN_MAX), \"2\")", "modules(A16W8, \"3\")");
  }

  @Test
  void amplifiedWeightsGetSixteenBitsUnlessThatIsForbidden() {
    assertThat(tuned(SavedRun.WEIGHT_ROUNDING, 30).recipe().toString()).contains("A16W16");

    SearchResult limited = tuned(SavedRun.WEIGHT_ROUNDING, 30, Set.of(Promotion.Kind.ACTIVATIONS));
    assertThat(limited.recipe().options().parts()).isEmpty();
    assertThat(limited.notes()).singleElement().asString().startsWith("With every promotion");
  }

  @Test
  void aRecipeThatMeetsTheGoalIsLeftAlone() {
    SearchResult found = tuned(SavedRun.ACTIVATION_ROUNDING, 30);

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8);
    assertThat(found.steps()).isEmpty();
  }
}
