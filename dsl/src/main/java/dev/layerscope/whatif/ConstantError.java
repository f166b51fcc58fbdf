package dev.layerscope.whatif;

import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.List;
import java.util.stream.Stream;

/**
 * The element of a quantized constant that is furthest from the value that was rounded.
 *
 * @param name the constant
 * @param index the element's position, in row-major order
 */
public record ConstantError(String name, long index, double exact, double quantized) {
  /** One for each quantized constant that an operator reads. Infinities are left out. */
  static List<ConstantError> all(Operators operators) {
    Network network = operators.network();
    return network.graph().nodes().stream()
        .flatMap(node -> node.inputs().stream())
        .filter(name -> network.isQuantizedConstant(name) && network.type(name).size() > 0)
        .distinct()
        .map(name -> of(operators, name))
        .toList();
  }

  private static ConstantError of(Operators operators, String name) {
    Torch torch = operators.torch();
    Handle exact =
        operators
            .network()
            .derived(name)
            .flatMap(Constant.Derived::tuned)
            .map(torch::load)
            .orElseGet(() -> operators.constant(name, false));
    Handle quantized = operators.constant(name, true);
    Handle error =
        torch.apply("aten.abs_.default", torch.apply("aten.sub.Tensor", quantized, exact));
    Handle finite = torch.apply("aten.nan_to_num_.default", error, 0.0, 0.0, 0.0);
    Handle index = torch.apply("aten.argmax.default", finite);
    Handle exactThere = torch.apply("aten.take.default", exact, index);
    Handle quantizedThere = torch.apply("aten.take.default", quantized, index);
    List<Torch.Reading> readings =
        Stream.of(index, exactThere, quantizedThere).map(torch::read).toList();
    operators.sweep();
    torch.flush();
    double[] found = readings.stream().mapToDouble(one -> one.require(name).get(0)).toArray();
    return new ConstantError(name, (long) found[0], found[1], found[2]);
  }
}
