package dev.layerscope.compare;

import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import java.util.List;
import java.util.function.Predicate;

/** One way of running the graph, a node at a time. */
interface Lane {
  void evaluate(Node node);

  void release(String value);

  /**
   * Takes the lanes through the graph side by side, so that only the tensors still needed exist at
   * any time. After each node it calls {@code visitor}, and goes on if that returns true.
   */
  static void walk(Operators operators, List<? extends Lane> lanes, Predicate<Node> visitor) {
    Graph graph = operators.network().graph();
    for (Node node : graph.nodes()) {
      lanes.forEach(lane -> lane.evaluate(node));
      if (!visitor.test(node)) {
        return;
      }
      graph.lastUsedBy(node).forEach(value -> lanes.forEach(lane -> lane.release(value)));
      operators.sweep();
    }
  }
}
