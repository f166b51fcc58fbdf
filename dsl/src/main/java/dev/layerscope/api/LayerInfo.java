package dev.layerscope.api;

import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What a layer is and where it ran. Method, step, partition, node and output identify it; with a
 * sample they identify a tensor.
 *
 * @param name the node's name in ExecuTorch's edge graph; for a node's further outputs, that of the
 *     {@code getitem} that selects them
 * @param method the program's method
 * @param step which of a sample's calls, from 0. Where there are several, names end in
 *     {@code @step}.
 * @param partition the delegated partition, from 0, if the layer is in one
 * @param node the node that computes the layer
 * @param output which of the node's outputs it is
 * @param op the operator, without namespace or overload
 * @param module the path of the PyTorch module
 * @param source the file and line that called the operator
 * @param code the text of that line
 * @param atenNode the node of the exported model that the layer comes from
 * @param where {@code npu}, {@code cpu}, {@code input} or {@code state}
 * @param dtype the type of the values, as opposed to the codes
 * @param shape the shape in PyTorch's order
 * @param encoding how the recipe quantizes the layer, if it does
 */
public record LayerInfo(
    String name,
    String method,
    long step,
    OptionalInt partition,
    String node,
    int output,
    String op,
    String module,
    String source,
    String code,
    String atenNode,
    String where,
    DType dtype,
    List<Long> shape,
    Optional<Encoding> encoding) {
  public LayerInfo {
    shape = List.copyOf(shape);
  }
}
