package dev.layerscope.compare;

import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.toolchain.Torch.Handle;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Runs a what-if. */
final class VariantLane implements Lane {
  /** Gives a constant, changed or not. */
  interface Constants {
    Handle get(String name, Optional<Change> change);
  }

  private static final Set<String> WITH_A_POLE =
      Set.of("div", "reciprocal", "rsqrt", "sqrt", "log", "pow");

  private final Operators operators;
  private final Network network;
  private final Variant variant;
  private final boolean foldsRelu;
  private final Constants constants;
  private final Iterator<StoredTensor> inputs;
  private final LiveValues values;

  VariantLane(
      Operators operators, Sample sample, Variant variant, boolean foldsRelu, Constants constants) {
    this.operators = operators;
    this.network = operators.network();
    this.variant = variant;
    this.foldsRelu = foldsRelu;
    this.constants = constants;
    inputs = sample.inputs().iterator();
    values = new LiveValues(operators.torch());
  }

  @Override
  public void evaluate(Node node) {
    List<Handle> results = operators.evaluate(node, inputs, slot -> operand(node, slot));
    for (int i = 0; i < results.size(); i++) {
      String name = node.outputs().get(i).name();
      Change change = variant.tensors().get(name);
      boolean folded = foldsRelu && network.onlyFeedsRelu(name) && !(change instanceof Change.Add);
      Handle result =
          change == null || folded
              ? results.get(i)
              : operators.change(name, results.get(i), change);
      values.put(name, saturated(node, node.outputs().get(i), result));
    }
  }

  /**
   * A rounded divisor may be zero. The program's result then saturates, so a what-if that leaves
   * that result in float must not go on with an infinity.
   */
  private Handle saturated(Node node, Value value, Handle result) {
    return network
        .encoding(value)
        .filter(_ -> !variant.tensors().isEmpty() && WITH_A_POLE.contains(node.op()))
        .map(
            grid ->
                operators
                    .torch()
                    .apply(
                        "aten.nan_to_num.default",
                        result,
                        grid.value((double) grid.min()),
                        grid.value((double) grid.max()),
                        grid.value((double) grid.min())))
        .orElse(result);
  }

  /** A value that is still live, or a constant. */
  Handle get(String name) {
    return values
        .find(name)
        .orElseGet(() -> constants.get(name, Optional.ofNullable(variant.tensors().get(name))));
  }

  private Handle operand(Node node, int slot) {
    String name = node.inputs().get(slot);
    Encoding again = variant.operands().get(new Operand(node.name(), slot));
    return again == null
        ? get(name)
        : operators.round(get(name), again, network.type(name).dtype());
  }

  @Override
  public void release(String value) {
    values.release(value);
  }
}
