package dev.layerscope.repair;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.layerscope.api.Recipe;
import dev.layerscope.forecast.Forecast;
import dev.layerscope.forecast.NodeRecipe;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.ModulePaths;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Parts;
import dev.layerscope.graph.Value;
import dev.layerscope.graph.Weights;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A costlier treatment for a module without submodules or, elsewhere, for one ATen node.
 *
 * @param kind the treatment
 * @param isModule whether {@code name} is a module's path
 * @param name the module or the ATen node
 * @param nodes the edge nodes that it turned into
 */
record Promotion(Kind kind, boolean isModule, String name, List<Node> nodes) {
  /** In the order in which they are applied, so that the costlier one holds. */
  enum Kind {
    ACTIVATIONS("16-bit activations in "),
    WEIGHTS("16-bit weights in "),
    CPU("Float on the CPU for ");

    private final String opening;

    Kind(String opening) {
      this.opening = opening;
    }
  }

  /** The promotions that the target can compile and the recipe does not have yet. */
  static List<Promotion> candidates(
      Network network, Forecast forecast, Recipe recipe, TargetCapabilities capabilities) {
    Set<String> modules = modules(network);
    Set<String> leaves =
        modules.stream()
            .filter(path -> !path.isEmpty())
            .filter(path -> modules.stream().noneMatch(other -> other.startsWith(path + ".")))
            .collect(toSet());
    record Unit(boolean isModule, String name) {}
    var units = new LinkedHashMap<Unit, List<Node>>();
    for (Node node : network.graph().nodes()) {
      boolean inLeaf = leaves.contains(node.origin().module());
      if (node.kind() == Node.Kind.OPERATOR && !node.origin().atenNode().isEmpty()) {
        var unit = new Unit(inLeaf, inLeaf ? node.origin().module() : node.origin().atenNode());
        units.computeIfAbsent(unit, _ -> new ArrayList<>()).add(node);
      }
    }
    var candidates = new ArrayList<Promotion>();
    units.forEach(
        (unit, nodes) -> {
          for (Kind kind : Kind.values()) {
            boolean compiles =
                switch (kind) {
                  case ACTIVATIONS -> true;
                  case WEIGHTS -> capabilities.hasWideWeights();
                  case CPU ->
                      nodes.stream().allMatch(node -> capabilities.canLeaveOnCpu(network, node));
                };
            if (compiles && nodes.stream().anyMatch(node -> gains(kind, node, recipe, forecast))) {
              candidates.add(new Promotion(kind, unit.isModule(), unit.name(), nodes));
            }
          }
        });
    return candidates;
  }

  private static boolean gains(Kind kind, Node node, Recipe recipe, Forecast forecast) {
    NodeRecipe now = NodeRecipe.of(recipe, node);
    if (now.isFloat() || node.moves() || node.outputs().stream().noneMatch(Value::isFloat)) {
      return false;
    }
    return switch (kind) {
      case ACTIVATIONS -> now.activationBits() < 16;
      case WEIGHTS -> now.weightBits() < 16 && forecast.weights(node).isPresent();
      case CPU -> now.activationBits() == 16;
    };
  }

  static Recipe apply(Recipe base, List<Promotion> promotions, Network network) {
    Recipe recipe = base;
    for (Kind kind : Kind.values()) {
      List<Promotion> own =
          promotions.stream().filter(promotion -> promotion.kind == kind).toList();
      if (!own.isEmpty() && kind == Kind.CPU) {
        List<Node> nodes = own.stream().flatMap(promotion -> promotion.nodes.stream()).toList();
        recipe = recipe.onCpu(nodes.stream().map(Node::name).toArray(String[]::new));
        if (recipe.isQuantized()) {
          Stream<String> atenNodes = nodes.stream().map(node -> node.origin().atenNode());
          recipe = recipe.unquantized(atenNodes.toArray(String[]::new));
        }
      } else if (!own.isEmpty()) {
        Recipe bits = kind == Kind.WEIGHTS ? Recipe.A16W16 : Recipe.A16W8;
        Map<Recipe, List<Promotion>> byPart =
            own.stream()
                .collect(
                    groupingBy(
                        promotion -> Parts.forBits(base, promotion.nodes.getFirst().origin(), bits),
                        LinkedHashMap::new,
                        toList()));
        for (var part : byPart.entrySet()) {
          recipe =
              recipe.modules(
                  part.getKey(), modulePatterns(part.getValue(), network).toArray(String[]::new));
          recipe =
              recipe.atenNodes(part.getKey(), names(part.getValue(), false).toArray(String[]::new));
        }
      }
    }
    return recipe.isQuantized() && !promotions.isEmpty()
        ? withMovesAfter(withOtherReaders(recipe, network), network)
        : recipe;
  }

  /** ExecuTorch cannot lower an input of the model that is read at two widths. */
  private static Recipe withOtherReaders(Recipe recipe, Network network) {
    Graph graph = network.graph();
    Predicate<Node> isWide = node -> NodeRecipe.of(recipe, node).activationBits() == 16;
    return Parts.withBits(
        recipe,
        Recipe.A16W8,
        graph.nodes().stream()
            .filter(isWide)
            .flatMap(graph::sharingInputsWith)
            .filter(isWide.negate())
            .map(Node::origin)
            .sorted(Comparator.comparing(Node.Origin::atenNode))
            .toList());
  }

  /** A slice or a reshape that kept its 8 bits would round a promoted value again. */
  private static Recipe withMovesAfter(Recipe recipe, Network network) {
    Graph graph = network.graph();
    Set<String> computing =
        graph.nodes().stream()
            .filter(node -> !node.moves())
            .map(node -> node.origin().atenNode())
            .collect(toSet());
    var wide = new HashSet<String>();
    var moves = new TreeMap<String, Node.Origin>();
    for (Node node : graph.nodes()) {
      String name = node.origin().atenNode();
      boolean isWide = NodeRecipe.of(recipe, node).activationBits() == 16;
      boolean follows =
          node.moves() && wide.contains(node.inputs().getFirst()) && !computing.contains(name);
      if (follows && !isWide && !name.isEmpty()) {
        moves.put(name, node.origin());
      }
      if (follows || isWide) {
        node.outputs().forEach(value -> wide.add(value.name()));
      }
    }
    return Parts.withBits(recipe, Recipe.A16W8, List.copyOf(moves.values()));
  }

  /** Promotions of one kind, in words. */
  static String describe(List<Promotion> promotions, Network network) {
    var names = new ArrayList<>(modulePatterns(promotions, network));
    names.addAll(names(promotions, false));
    return promotions.getFirst().kind.opening + Numbers.some(names);
  }

  private static List<String> modulePatterns(List<Promotion> promotions, Network network) {
    return ModulePaths.shorten(names(promotions, true), modules(network));
  }

  /** The part of {@code whole} that this promotion would take away, with all else in float. */
  GraphEdits share(GraphEdits whole, Forecast forecast, WhatIfRunner whatIfs) {
    var tensors = new HashMap<String, TensorEdit>();
    var operands = new HashMap<Operand, Encoding>();
    for (Node node : nodes) {
      Optional<String> weights = forecast.weights(node).map(Weights::name);
      var touched = new ArrayList<>(node.inputs());
      node.outputs().forEach(value -> touched.add(afterFolding(value.name(), whatIfs)));
      for (String tensor : touched) {
        TensorEdit change = whole.tensors().get(tensor);
        boolean isWeights = weights.equals(Optional.of(tensor));
        if (change != null && (kind == Kind.CPU || (kind == Kind.WEIGHTS) == isWeights)) {
          tensors.put(tensor, change);
        }
      }
      if (kind != Kind.WEIGHTS) {
        operands.putAll(
            Maps.filterKeys(whole.operands(), operand -> operand.node().equals(node.name())));
      }
    }
    return new GraphEdits(tensors, operands);
  }

  /** A node and the ReLU that is folded into it gain only together. */
  private static String afterFolding(String value, WhatIfRunner whatIfs) {
    return whatIfs.folds(value)
        ? whatIfs.network().graph().users(value).getFirst().result()
        : value;
  }

  private static List<String> names(List<Promotion> promotions, boolean ofModules) {
    return promotions.stream()
        .filter(promotion -> promotion.isModule == ofModules)
        .map(Promotion::name)
        .sorted()
        .toList();
  }

  private static Set<String> modules(Network network) {
    return network.graph().nodes().stream().map(node -> node.origin().module()).collect(toSet());
  }
}
