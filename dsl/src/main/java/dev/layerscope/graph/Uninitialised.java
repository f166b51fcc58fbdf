package dev.layerscope.graph;

import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the values that may hold whatever was in memory: an {@code empty}, and its copies. */
public final class Uninitialised {
  private Uninitialised() {}

  public static Set<String> in(Graph graph) {
    var found = new HashSet<String>();
    for (Node node : graph.nodes()) {
      boolean writesPart = node.op().matches("(slice|select)_scatter|index_put");
      // A copy takes only its shape from its first input.
      Stream<String> sources =
          node.op().equals("copy")
              ? node.inputs().stream().skip(1)
              : node.inputs().stream().filter(_ -> writesPart || Ops.moves(node));
      if (node.op().matches("(_|new_)?empty.*") || sources.anyMatch(found::contains)) {
        node.outputs().forEach(value -> found.add(value.name()));
      }
    }
    return found;
  }
}
