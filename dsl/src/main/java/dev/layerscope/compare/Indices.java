package dev.layerscope.compare;

import static java.util.Objects.requireNonNull;

import dev.layerscope.graph.Node;
import dev.layerscope.graph.TensorType;
import dev.layerscope.graph.Value;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.toolchain.Torch.Handle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** Indices may differ where values tie, so they are judged by the values that they select. */
final class Indices {
  // The position of the argument that names the axis.
  private static final Map<String, Integer> AXIS_ARGUMENT =
      Map.of("topk", 2, "sort", 1, "max", 1, "min", 1, "argmax", 1, "argmin", 1);

  private Indices() {}

  static boolean areIndices(Node node, Value value) {
    return AXIS_ARGUMENT.containsKey(node.op())
        && (node.op().startsWith("arg") || value.index() == 1)
        && value.type().size() > 0;
  }

  /** The values of {@code source}, the node's input, at {@code indices}. */
  static Handle select(Operators operators, Node node, Value value, Handle source, Handle indices) {
    JsonNode argument = node.call().args().path(requireNonNull(AXIS_ARGUMENT.get(node.op())));
    JsonNode dim = argument.isMissingNode() ? node.call().kwargs().path("dim") : argument;
    TensorType from = operators.network().type(node.inputs().getFirst());
    boolean flat = from.rank() == 0 || (!dim.isInt() && node.op().startsWith("arg"));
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
