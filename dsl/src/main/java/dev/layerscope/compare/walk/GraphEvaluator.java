package dev.layerscope.compare.walk;

import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** One way of running the graph, a node at a time. */
public interface GraphEvaluator {
  void evaluate(Node node);

  void release(String value);

  /**
   * Takes the evaluators through the graph side by side, so that only the tensors still needed
   * exist at any time. After each node it calls {@code visitor}, and goes on if that returns true.
   */
  static void walk(
      Operators operators, List<? extends GraphEvaluator> evaluators, Predicate<Node> visitor) {
    Graph graph = operators.network().graph();
    for (Node node : graph.nodes()) {
      evaluators.forEach(evaluator -> evaluator.evaluate(node));
      if (!visitor.test(node)) {
        return;
      }
      graph
          .lastUsedBy(node)
          .forEach(value -> evaluators.forEach(evaluator -> evaluator.release(value)));
      operators.sweep();
    }
  }

  /** As {@link #walk}, to the end of the graph. */
  static void walkAll(
      Operators operators, List<? extends GraphEvaluator> evaluators, Consumer<Node> visitor) {
    walk(
        operators,
        evaluators,
        node -> {
          visitor.accept(node);
          return true;
        });
  }
}
