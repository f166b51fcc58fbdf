package dev.layerscope.repair;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.api.Target;
import dev.layerscope.compare.LayerInfos;
import dev.layerscope.diagnose.Abilities;
import dev.layerscope.diagnose.Fault;
import dev.layerscope.diagnose.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.io.Job;
import dev.layerscope.io.Numbers;
import dev.layerscope.toolchain.Obstacle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A recipe that lowers, in place of one that does not.
 *
 * @param asked the recipe that does not lower
 * @param obstacles what stood in its way, and then in that of each change
 * @param changes each change that was made, in words
 */
public record Workaround(
    Recipe asked, Recipe recipe, List<Obstacle> obstacles, List<String> changes) {
  private static final int MOST_ATTEMPTS = 8;

  /** The ATen operators of which the worker has an exact form. */
  private static final Set<String> REWRITABLE =
      Set.of("lstm", "gru", "rnn_tanh", "rnn_relu", "pad", "stack");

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
        Job.rethrowIfCancelled(failure);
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
    String[] rewritable = names(operators, Obstacle.Operator::atenOp, REWRITABLE::contains);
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
        ways.add(
            then(
                "give " + some(atenNodes) + " the bits of " + bits,
                new Abilities(target, recipe).forWideCodes(recipe.atenNodes(bits, atenNodes))));
      }
    }
    if (target.backend() == Backend.HTP && changes.isEmpty() && Abilities.hasHalf(target)) {
      ways.add(then("compute in half precision", inHalfPrecision()));
    }
    return ways;
  }

  /** FP16, with those of the recipe's options that are not about quantization. */
  private Recipe inHalfPrecision() {
    RecipeOptions own = recipe.options();
    Recipe half =
        Recipe.FP16
            .onCpu(own.cpuNodes().toArray(String[]::new))
            .opsOnCpu(own.cpuOps().toArray(String[]::new))
            .rewriteOps(own.rewrittenOps().toArray(String[]::new));
    half = own.foldConstants() ? half.foldConstants() : half;
    return own.stateOnCpu() ? half.stateOnCpu() : half;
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
    return "The way round is to %s. Try: %s".formatted(String.join(", and to ", changes), recipe);
  }

  /** The finding, in a report of {@link #recipe} that has these layers. */
  public Fault fault(List<Layer> layers) {
    List<Obstacle.Operator> operators =
        obstacles.stream().flatMap(obstacle -> obstacle.operators().stream()).toList();
    List<LayerInfo> nearest = Lists.transform(operators, one -> nearest(layers, one.origin()));
    return new Fault(
        Fault.DOES_NOT_LOWER,
        Blame.RECIPE,
        LayerInfos.at(nearest.getFirst(), operators.getFirst().origin()),
        nearest.stream().map(LayerInfo::name).distinct().toList(),
        OptionalDouble.empty(),
        asked
            + " does not lower. "
            + obstacles.stream().map(Obstacle::description).collect(joining(" After that: ")),
        advice(),
        List.of(new Remedy(String.join("; ", changes), recipe)),
        true);
  }

  /** The operator at fault may be gone from the graph, so the layer most like it stands for it. */
  private static LayerInfo nearest(List<Layer> layers, Node.Origin origin) {
    return Collections.max(
        Lists.transform(layers, Layer::info),
        Comparator.comparing(
                (LayerInfo layer) -> !Ops.moves(layer.op()) && !layer.where().equals("input"))
            .thenComparing(layer -> layer.atenNode().equals(origin.atenNode()))
            .thenComparing(layer -> layer.source().equals(origin.source()))
            .thenComparing(layer -> layer.module().startsWith(origin.module()))
            .thenComparing(layer -> layer.partition().isPresent()));
  }
}
