package dev.layerscope.forecast;

import com.google.common.collect.Sets;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Parts;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Decides whether one recipe can be forecast from the lowered graph of another. */
final class ForecastLimits {
  static final String HISTOGRAM = "the ranges that a histogram would find";

  private ForecastLimits() {}

  /** The differences between two recipes that a forecast cannot follow, in words. */
  static List<String> unforeseen(Network network, Recipe from, Recipe to, boolean forFinding) {
    RecipeValues before = RecipeValues.of(from.options());
    RecipeValues after = RecipeValues.of(to.options());
    var unforeseen = new ArrayList<String>();
    for (RecipeOption option : RecipeOption.values()) {
      boolean followed =
          option.foreseeable() == RecipeOption.Foreseeable.ALWAYS
              || (forFinding && option.foreseeable() == RecipeOption.Foreseeable.FOR_FINDINGS);
      if (!followed && !Objects.equals(before.values().get(option), after.values().get(option))) {
        unforeseen.add(option.key());
      }
    }
    if (Stream.concat(before.withParts(), after.withParts())
        .anyMatch(ForecastLimits::rulesOutAnyForecast)) {
      unforeseen.add("fp16, blocks, symmetry, embeddings, tuning or training");
    }
    if (!forFinding && before.hasFunctions() && !from.equals(to)) {
      unforeseen.add("what your own functions do with another recipe");
    }
    for (Node node : network.graph().nodes()) {
      NodeRecipe was = NodeRecipe.of(from, node);
      NodeRecipe wanted = NodeRecipe.of(to, node);
      if (wanted.observer() != was.observer() && wanted.observer() == Observer.HISTOGRAM) {
        unforeseen.add(HISTOGRAM);
      }
      if (was.isFloat() && !wanted.isFloat()) {
        unforeseen.add("quantizing a node that was float");
      }
      if (!was.isFloat() && wanted.isFloat() && feedsTheCpu(network, node)) {
        unforeseen.add("the roundings between an unquantized node and the CPU");
      }
    }
    return unforeseen;
  }

  /**
   * Lowering drops them if it puts the node on the CPU too, and only it can tell whether it does.
   */
  private static boolean feedsTheCpu(Network network, Node node) {
    return node.outputs().stream()
        .flatMap(value -> network.graph().users(value.name()).stream())
        .anyMatch(user -> network.partition(user).isEmpty());
  }

  private static boolean rulesOutAnyForecast(RecipeValues recipe) {
    return recipe.precision().isHalf()
        || recipe.values().keySet().stream()
            .anyMatch(option -> option.foreseeable() == RecipeOption.Foreseeable.NEVER);
  }

  static void requireForeseeable(Network network, Recipe from, Recipe to) {
    Graph graph = network.graph();
    var unforeseen = new ArrayList<>(unforeseen(network, from, to, false));
    if (!from.equals(to)
        && (readsAnInputAtTwoWidths(graph, from) || readsAnInputAtTwoWidths(graph, to))) {
      unforeseen.add("what lowering does with an input that is read at two widths");
    }
    if (hidesACompoundOperator(graph, from) || hidesACompoundOperator(graph, to)) {
      unforeseen.add("whether an operator that ExecuTorch takes apart stays unquantized");
    }
    if (!unforeseen.isEmpty()) {
      throw refusal(unforeseen, to);
    }
    graph.nodes().forEach(node -> requireLowerableWeights(node, to));
    for (RecipeOptions.Part part :
        Sets.difference(Set.copyOf(to.options().parts()), Set.copyOf(from.options().parts()))) {
      requireMatch(graph, part.name(), node -> Parts.matches(part, node.origin()));
    }
    for (String name :
        Sets.difference(
            Set.copyOf(to.options().unquantized()), Set.copyOf(from.options().unquantized()))) {
      requireMatch(graph, name, node -> node.origin().atenNode().equals(name));
    }
    for (String op :
        Sets.difference(
            Set.copyOf(to.options().unquantizedOps()),
            Set.copyOf(from.options().unquantizedOps()))) {
      requireMatch(graph, op, node -> node.origin().atenOp().equals(op));
    }
  }

  private static boolean readsAnInputAtTwoWidths(Graph graph, Recipe recipe) {
    return graph.nodes().stream()
        .filter(node -> node.kind() == Node.Kind.INPUT && node.outputs().getFirst().isFloat())
        .anyMatch(input -> widths(graph.users(input.result()), recipe) > 1);
  }

  private static long widths(List<Node> nodes, Recipe recipe) {
    return nodes.stream()
        .map(node -> NodeRecipe.of(recipe, node))
        .filter(own -> !own.isFloat())
        .map(NodeRecipe::activationBits)
        .distinct()
        .count();
  }

  /** The quantizer takes some operators apart first, and does not know the pieces by their name. */
  private static boolean hidesACompoundOperator(Graph graph, Recipe recipe) {
    List<String> hidden =
        graph.nodes().stream()
            .filter(node -> node.kind() == Node.Kind.OPERATOR && !node.moves())
            .filter(node -> NodeRecipe.of(recipe, node).isFloat())
            .map(
                node ->
                    graph.steps().name(node.origin().atenNode(), SampleSteps.indexOf(node.name())))
            .toList();
    return Set.copyOf(hidden).size() < hidden.size();
  }

  private static void requireLowerableWeights(Node node, Recipe recipe) {
    NodeRecipe own = NodeRecipe.of(recipe, node);
    if (node.is(OpKind.CONVOLUTION, OpKind.LINEAR)
        && own.weightBits() == 2
        && !own.perChannel()
        && !own.isFloat()) {
      throw new LayerscopeException(
          "%s would not lower: %s has one scale for its 2-bit weights, and ExecuTorch needs one for each channel. Use perChannelLinear() and perChannelConv(true)."
              .formatted(recipe, node.origin().atenNode()));
    }
  }

  static LayerscopeException refusal(List<String> unforeseen, Recipe recipe) {
    return new LayerscopeException(
        "A what-if cannot foresee %s: it changes bits, granularity, observer and headroom on the graph that was lowered. Use quantize(%s).compare(target), which takes any recipe."
            .formatted(Numbers.some(unforeseen.stream().distinct().toList()), recipe));
  }

  private static void requireMatch(Graph graph, String name, Predicate<Node> matches) {
    if (graph.nodes().stream().noneMatch(matches)) {
      throw new LayerscopeException(
          "No layer belongs to '%s', so the what-if would change nothing. Name a whole path of the column module, or a name of the column aten node."
              .formatted(name));
    }
  }
}
