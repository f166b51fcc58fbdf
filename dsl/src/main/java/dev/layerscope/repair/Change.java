package dev.layerscope.repair;

import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.options.RecipeValues;
import java.util.function.UnaryOperator;

/**
 * One part of a repair, which can be added to a recipe or left out of it.
 *
 * @param description what it does, in words; it tells changes apart
 */
record Change(String description, Kind kind, UnaryOperator<Recipe> edit) {
  /** In the order in which changes are applied. */
  enum Kind {
    /** Other bits for the whole model. */
    PRECISION,
    /** It costs nothing on the device, and lengthens the recipe. */
    FREE,
    /** It costs nothing, and guards against values that the held-out samples may lack. */
    GUARD,
    /** Other bits for parts of the model. */
    PARTS,
    /** Without it, the recipe does not compile or has a certain fault. */
    NEEDED,
    /** It leaves operators on the CPU. */
    CPU
  }

  /** What a remedy adds to the recipe {@code from}, as a change that fits other recipes too. */
  static Change of(Remedy remedy, Recipe from) {
    RecipeValues before = RecipeValues.of(from.options());
    RecipeValues after = RecipeValues.of(remedy.recipe().options());
    return new Change(
        remedy.description(),
        Costs.addsToTheCpu(from, remedy.recipe()) ? Kind.CPU : Kind.NEEDED,
        recipe -> RecipeValues.of(recipe.options()).withChanges(before, after).as(Recipe.class));
  }
}
