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
      boolean writesPart = node.is(OpKind.SCATTER);
      // A copy takes only its shape from its first input.
      Stream<String> sources =
          node.is(OpKind.COPY_INTO)
              ? node.inputs().stream().skip(1)
              : node.inputs().stream().filter(_ -> writesPart || node.moves());
      if (node.is(OpKind.EMPTY) || sources.anyMatch(found::contains)) {
        node.outputs().forEach(value -> found.add(value.name()));
      }
    }
    return found;
  }
}
