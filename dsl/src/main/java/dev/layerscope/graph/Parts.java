package dev.layerscope.graph;

import com.google.common.collect.Maps;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeValues;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;

/** The parts of a recipe: the modules and the nodes that have a recipe of their own. */
public final class Parts {
  private Parts() {}

  /** The options of the last part that has a node. */
  public static Optional<RecipeOptions> of(Recipe recipe, Node.Origin origin) {
    return recipe.options().parts().reversed().stream()
        .filter(part -> matches(part, origin))
        .map(RecipeOptions.Part::options)
        .findFirst();
  }

  public static boolean matches(RecipeOptions.Part part, Node.Origin origin) {
    if (part.isType()) {
      return origin.types().stream().anyMatch(type -> ("." + type).endsWith("." + part.name()));
    }
    return part.isModule()
        ? ModulePaths.matches(part.name(), origin.module())
        : part.name().equals(origin.atenNode());
  }

  /**
   * The recipe for a new part that gives a node other bits. A new part hides the node's old one, so
   * it takes over that one's observer and granularity.
   */
  public static Recipe forBits(Recipe recipe, Node.Origin origin, Recipe bits) {
    return of(recipe, origin)
        .map(own -> RecipeValues.of(own).as(Recipe.class).withPrecision(bits))
        .orElse(bits);
  }

  /** The bits that a recipe gives a node, as a recipe without options. */
  public static Recipe bits(Recipe recipe, Node.Origin origin) {
    Precision own = Precision.of(of(recipe, origin).orElse(recipe.options()).precision());
    return RecipeValues.plain(own.allowsBlocks() ? Precision.A16W4 : own).as(Recipe.class);
  }

  /** {@code recipe}, with the recipe {@code own} for what {@code part} names. */
  public static Recipe with(Recipe recipe, RecipeOptions.Part part, Recipe own) {
    if (part.isType()) {
      return recipe.moduleTypes(own, part.name());
    }
    return part.isModule() ? recipe.modules(own, part.name()) : recipe.atenNodes(own, part.name());
  }

  /** The recipe with other bits for the ATen nodes of these origins. */
  public static Recipe withBits(Recipe recipe, Recipe bits, List<Node.Origin> origins) {
    var parts = new LinkedHashMap<String, Recipe>();
    origins.stream()
        .filter(origin -> !origin.atenNode().isEmpty())
        .forEach(
            origin -> parts.computeIfAbsent(origin.atenNode(), _ -> forBits(recipe, origin, bits)));
    Recipe changed = recipe;
    for (Recipe part : new LinkedHashSet<>(parts.values())) {
      changed =
          changed.atenNodes(
              part, Maps.filterValues(parts, part::equals).keySet().toArray(String[]::new));
    }
    return changed;
  }
}
