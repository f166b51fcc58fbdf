package dev.layerscope.diagnose.causes;

import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.TokenSteps;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What tells a step of a language model where in the text it is. */
final class PositionSignal {
  private PositionSignal() {}

  /**
   * The values that come from a table or from a sine, depend on no token, and are added to or
   * multiplied with the tokens' values before the step's first attention.
   */
  static List<String> of(Graph graph, TokenSteps.Step step) {
    var ofTokens = new HashSet<>(Set.of(step.tokens().name()));
    var lookedUp = new HashSet<String>();
    var found = new LinkedHashSet<String>();
    for (Node node : graph.nodesByStep().getOrDefault(step.number(), List.of())) {
      boolean hasTokens = node.inputs().stream().anyMatch(ofTokens::contains);
      if (hasTokens && AttendedRows.isOfTwoValues(graph, node)) {
        break;
      }
      if (hasTokens && node.op().matches("add|mul")) {
        node.inputs().stream().filter(lookedUp::contains).forEach(found::add);
      }
      boolean looksUp =
          node.op().matches("embedding|index|index_select|gather|sin|cos|(slice|select)_copy")
              || node.inputs().stream().anyMatch(lookedUp::contains);
      if (hasTokens || looksUp) {
        node.outputs().forEach(value -> (hasTokens ? ofTokens : lookedUp).add(value.name()));
      }
    }
    return List.copyOf(found);
  }
}
