package dev.layerscope.forecast;

import com.google.common.collect.Streams;
import com.google.common.graph.SuccessorsFunction;
import com.google.common.graph.Traverser;
import dev.layerscope.api.Range;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import tools.jackson.databind.JsonNode;

/**
 * ExecuTorch cuts a constant beyond fp16's range, such as a mask's minus infinity, to the highest
 * code of its reader: 255 or 65535. So other bits change the float graph itself.
 */
final class InfiniteConstants {
  private InfiniteConstants() {}

  /** What turns the float graph of {@code was} into that of {@code wanted}. */
  static GraphEdits edits(
      Graph graph, Calibration calibration, ObserverPlacement was, ObserverPlacement wanted) {
    var edits = new HashMap<String, TensorEdit>();
    for (Node node : graph.nodes()) {
      double from = (double) Codes.ofActivations(was.recipe(node)).max();
      double to = (double) Codes.ofActivations(wanted.recipe(node)).max();
      if (from == to) {
        continue;
      }
      var candidates = new HashMap<String, DoubleStream>();
      if (node.is(OpKind.FILL) && !node.origin().atenOp().startsWith("full")) {
        candidates.put(
            node.result(),
            node.call()
                .args()
                .valueStream()
                .filter(JsonNode::isNumber)
                .mapToDouble(JsonNode::asDouble));
      }
      for (int slot = 0; slot < node.inputs().size(); slot++) {
        String name = node.inputs().get(slot);
        if (!graph.computes(name) && was.of(new Operand(node.name(), slot)).isPresent()) {
          Range range = calibration.ofConstant(name, GraphEdits.FLOAT);
          candidates.put(name, DoubleStream.of(range.low(), range.high()));
        }
      }
      candidates.forEach(
          (name, values) ->
              values
                  .filter(value -> Math.abs(value) == from)
                  // Models that scale pixels have a real 255.
                  .filter(value -> value != 255 || leadsToSoftmax(graph, node))
                  .mapToObj(value -> new TensorEdit.Replace(value, Math.copySign(to, value)))
                  .forEach(edit -> edits.merge(name, edit, TensorEdit.Both::new)));
    }
    return new GraphEdits(edits, Map.of());
  }

  private static boolean leadsToSoftmax(Graph graph, Node from) {
    SuccessorsFunction<Node> carriesTo =
        node ->
            node.moves() || node.is(OpKind.FILL, OpKind.APPLIES_A_MASK, OpKind.CARRIES_A_MASK)
                ? graph.users(node.result())
                : List.of();
    return Streams.stream(Traverser.forGraph(carriesTo).breadthFirst(from))
        .anyMatch(node -> node.is(OpKind.SOFTMAX, OpKind.EXP));
  }
}
