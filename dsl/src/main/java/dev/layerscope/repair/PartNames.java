package dev.layerscope.repair;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions.Part;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.ModulePaths;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Parts;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Names some nodes as a person would: by a few types, patterns and modules. */
final class PartNames {
  private final List<Part> parts = new ArrayList<>();

  /** The names take in no other node that computes. They may take in some that only move values. */
  PartNames(Graph graph, Collection<Node> nodes) {
    Set<String> wanted = atenNodes(nodes.stream());
    List<Node.Origin> computing =
        graph.nodes().stream()
            .filter(node -> node.kind() == Node.Kind.OPERATOR && !node.moves())
            .map(Node::origin)
            .filter(origin -> !wanted.contains(origin.atenNode()))
            .distinct()
            .toList();
    var covers = new LinkedHashMap<Part, Set<String>>();
    nodes.stream()
        .flatMap(node -> namesOf(node.origin()))
        .distinct()
        .filter(part -> computing.stream().noneMatch(other -> Parts.matches(part, other)))
        .forEach(
            part ->
                covers.put(
                    part,
                    atenNodes(nodes.stream().filter(one -> Parts.matches(part, one.origin())))));
    var left = new HashSet<>(wanted);
    while (!left.isEmpty()) {
      Map.Entry<Part, Set<String>> best =
          Collections.max(
              covers.entrySet(),
              Comparator.comparingInt(one -> Sets.intersection(one.getValue(), left).size()));
      parts.add(best.getKey());
      left.removeAll(best.getValue());
    }
    parts.sort(
        Comparator.comparing((Part part) -> !part.isType())
            .thenComparing(part -> !part.isModule())
            .thenComparing(Part::name));
  }

  private static Set<String> atenNodes(Stream<Node> nodes) {
    return nodes
        .map(node -> node.origin().atenNode())
        .filter(name -> !name.isEmpty())
        .collect(toSet());
  }

  /** Every name that takes in a node. Of two that take in as much, the earlier is chosen. */
  private static Stream<Part> namesOf(Node.Origin origin) {
    var paths = new ArrayList<String>();
    for (String path = origin.module();
        !path.isEmpty();
        path = path.replaceFirst("\\.?[^.]*$", "")) {
      paths.add(path);
    }
    Stream<String> patterns = paths.stream().map(ModulePaths::inAnyBlock);
    Stream<String> types = origin.types().stream().map(type -> type.replaceFirst(".*\\.", ""));
    return Stream.of(
            paths.stream().map(path -> part(true, path, false)),
            types.map(type -> part(true, type, true)),
            patterns.map(pattern -> part(true, pattern, false)),
            Stream.of(part(false, origin.atenNode(), false)))
        .flatMap(some -> some);
  }

  private static Part part(boolean isModule, String name, boolean isType) {
    return new Part(isModule, name, Recipe.A8W8.options(), isType);
  }

  List<String> names() {
    return parts.stream().map(Part::name).toList();
  }

  /** {@code recipe}, with the recipe {@code own} for these nodes. */
  Recipe addTo(Recipe recipe, Recipe own) {
    Recipe result = recipe;
    for (Part part : parts) {
      result = Parts.with(result, part, own);
    }
    return result;
  }
}
