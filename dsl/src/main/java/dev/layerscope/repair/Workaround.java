package dev.layerscope.repair;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.diagnose.causes.DoesNotLower;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.LackedOperator;
import dev.layerscope.graph.Parts;
import dev.layerscope.io.Cancellation;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.text.Numbers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A recipe that lowers, in place of one that does not.
 *
 * @param asked the recipe that does not lower
 * @param obstacles why that recipe does not lower, and then why each changed one did not
 * @param changes each change that was made, in words
 */
public record Workaround(
    Recipe asked, Recipe recipe, List<Obstacle> obstacles, List<String> changes) {
  private static final int MOST_ATTEMPTS = 8;

  /**
   * Tries the known ways round an obstacle, smallest first. A way that leads to another obstacle is
   * followed further before the next is tried. {@code lower} throws if a recipe does not lower.
   */
  public static Optional<Workaround> find(
      Recipe asked, Target target, Obstacle obstacle, Consumer<Recipe> lower) {
    var start = new Workaround(asked, asked, List.of(obstacle), List.of());
    var waiting = new ArrayDeque<>(start.ways(target));
    var tried = new HashSet<>(Set.of(asked));
    while (!waiting.isEmpty() && tried.size() <= MOST_ATTEMPTS) {
      Workaround way = waiting.remove();
      try {
        if (tried.add(way.recipe)) {
          lower.accept(way.recipe);
          return Optional.of(way);
        }
      } catch (LayerscopeException failure) {
        Cancellation.rethrow(failure);
        Obstacle.behind(failure)
            .filter(way::isNew)
            .ifPresent(next -> way.meeting(next).ways(target).reversed().forEach(waiting::push));
      }
    }
    return Optional.empty();
  }

  private boolean isNew(Obstacle next) {
    return obstacles.stream().noneMatch(met -> met.operators().equals(next.operators()));
  }

  private Workaround meeting(Obstacle next) {
    return new Workaround(
        asked, recipe, Stream.concat(obstacles.stream(), Stream.of(next)).toList(), changes);
  }

  /** The ways round the last obstacle. */
  private List<Workaround> ways(Target target) {
    List<Obstacle.Operator> operators = obstacles.getLast().operators();
    Obstacle.Kind kind = operators.getFirst().kind();
    if (kind == Obstacle.Kind.ASKED_FOR) {
      return List.of();
    }
    var ways = new ArrayList<Workaround>();
    // A failure before partitioning leaves no edge graph to tell what is constant.
    boolean early = operators.getFirst().node().isEmpty();
    if (kind == Obstacle.Kind.CONSTANT || early) {
      ways.add(then("compute ahead what depends on no input", recipe.foldConstants()));
    }
    String[] rewritable =
        names(operators, one -> one.origin().atenOp(), LackedOperator.rewritable()::contains);
    if (rewritable.length > 0) {
      ways.add(then("rewrite " + some(rewritable) + " exactly", recipe.rewriteOps(rewritable)));
    }
    String[] atenNodes = names(operators, one -> one.origin().atenNode(), _ -> true);
    if (kind != Obstacle.Kind.QUANTIZER) {
      String[] nodes = names(operators, Obstacle.Operator::node, _ -> true);
      String[] ops = names(operators, Obstacle.Operator::op, _ -> true);
      if (!operators.stream().allMatch(Obstacle.Operator::everywhere)) {
        ways.add(then("leave " + some(nodes) + " on the CPU", recipe.onCpu(nodes)));
      }
      ways.add(then("leave all nodes of " + some(ops) + " on the CPU", recipe.opsOnCpu(ops)));
    }
    if (early && recipe.isQuantized()) {
      ways.add(then("leave " + some(atenNodes) + " unquantized", recipe.unquantized(atenNodes)));
    }
    for (Recipe bits : List.of(Recipe.A8W8, Recipe.A16W8)) {
      if (recipe.isQuantized() && !recipe.precision().equals(bits.precision())) {
        var capabilities = new TargetCapabilities(target, recipe);
        Recipe changed =
            capabilities.forWideCodes(
                Parts.withBits(
                    recipe, bits, operators.stream().map(Obstacle.Operator::origin).toList()));
        ways.add(then("give " + some(atenNodes) + " the bits of " + bits, changed));
      }
    }
    if (target.backend() == Backend.HTP
        && changes.isEmpty()
        && TargetCapabilities.hasHalf(target)) {
      ways.add(then("compute in half precision", inHalfPrecision(recipe)));
    }
    return ways;
  }

  /** FP16, with those of the recipe's options that are not about quantization. */
  static Recipe inHalfPrecision(Recipe recipe) {
    return RecipeValues.of(recipe.options())
        .only(option -> !option.scope().needsQuantization())
        .with(Precision.FP16)
        .as(Recipe.class);
  }

  private static String[] names(
      List<Obstacle.Operator> operators,
      Function<Obstacle.Operator, String> name,
      Predicate<String> wanted) {
    return operators.stream()
        .map(name)
        .filter(one -> !one.isEmpty() && wanted.test(one))
        .distinct()
        .toArray(String[]::new);
  }

  private static String some(String[] names) {
    return Numbers.some(List.of(names));
  }

  private Workaround then(String change, Recipe next) {
    return new Workaround(
        asked, next, obstacles, Stream.concat(changes.stream(), Stream.of(change)).toList());
  }

  /** What to do, in words that end in the recipe. */
  public String advice() {
    return "The workaround is to %s. Try: %s".formatted(String.join(", and to ", changes), recipe);
  }

  /** The finding, in a report of {@link #recipe} that has these layers. */
  public FindingData finding(List<Layer> layers) {
    var remedy = new Remedy(String.join("; ", changes), recipe);
    return new DoesNotLower().finding(asked, obstacles, advice(), remedy, layers);
  }
}
