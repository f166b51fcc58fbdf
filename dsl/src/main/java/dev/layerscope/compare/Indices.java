package dev.layerscope.compare;

import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.TensorType;
import dev.layerscope.graph.Value;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** Indices may differ where values tie, so they are judged by the values that they select. */
final class Indices {

  private Indices() {}

  static boolean areIndices(Node node, Value value) {
    return (node.is(OpKind.ARG_EXTREME) || (node.is(OpKind.WITH_INDICES) && value.index() == 1))
        && value.type().size() > 0;
  }

  /** The values of {@code source}, the node's input, at {@code indices}. */
  static Handle select(Operators operators, Node node, Value value, Handle source, Handle indices) {
    JsonNode argument = node.call().args().path(node.is(OpKind.TOP_K) ? 2 : 1);
    JsonNode dim = argument.isMissingNode() ? node.call().kwargs().path("dim") : argument;
    TensorType from = operators.network().type(node.inputs().getFirst());
    boolean flat = from.rank() == 0 || (!dim.isInt() && node.is(OpKind.ARG_EXTREME));
    List<Long> shape = flat ? List.of(from.size()) : from.shape();
    int axis = Math.floorMod(dim.isInt() ? dim.asInt() : -1, shape.size());
    var selected = new ArrayList<>(shape);
    selected.set(axis, -1L);

    Torch torch = operators.torch();
    Handle inside = torch.apply("aten.clamp.default", indices, 0, shape.get(axis) - 1);
    return torch.apply(
        "aten.gather.default",
        torch.apply("aten.reshape.default", source, shape),
        axis,
        torch.apply("aten.reshape.default", inside, selected));
  }
}
