package dev.layerscope.compare.walk;

import dev.layerscope.api.Side;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch.Handle;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;

/** Computes F, W or Q, which differ only in the constants that they read and where they round. */
public final class HostEvaluator implements GraphEvaluator {
  private final Operators operators;
  private final Network network;
  private final Side side;
  private final boolean foldsRelu;
  private final Iterator<StoredTensor> inputs;
  private final LiveValues measured;
  private final LiveValues readByUsers;

  /** With {@code foldsRelu}, a ReLU that is a value's only user reads it unrounded, as on HTP. */
  public HostEvaluator(Operators operators, Sample sample, Side side, boolean foldsRelu) {
    this.operators = operators;
    this.network = operators.network();
    this.side = side;
    this.foldsRelu = foldsRelu;
    inputs = sample.inputs().iterator();
    measured = new LiveValues(operators.torch());
    readByUsers = new LiveValues(operators.torch());
  }

  @Override
  public void evaluate(Node node) {
    operators.torch().scopedRun(() -> compute(node));
  }

  private void compute(Node node) {
    List<Handle> results = operators.evaluate(node, inputs, slot -> operand(node, slot));
    for (int i = 0; i < results.size(); i++) {
      Value value = node.outputs().get(i);
      Handle result = results.get(i);
      Handle rounded = round(node, value, result);
      measured.put(value.name(), rounded);
      readByUsers.put(
          value.name(), foldsRelu && network.onlyFeedsRelu(value.name()) ? result : rounded);
    }
  }

  /** Runs the whole graph with this evaluator alone, and calls {@code visitor} after each node. */
  public void walk(Consumer<Node> visitor) {
    GraphEvaluator.walkAll(operators, List.of(this), visitor);
  }

  /** A value that is still live, or a constant. */
  public Handle get(String name) {
    return network.graph().computes(name)
        ? measured.get(name)
        : operators.constant(name, side != Side.FLOAT);
  }

  private Handle operand(Node node, int slot) {
    String name = node.inputs().get(slot);
    Handle operand = readByUsers.find(name).orElseGet(() -> get(name));
    if (side != Side.QUANTIZED) {
      return operand;
    }
    Encoding requantized = network.encodings().requantized().get(new Operand(node.name(), slot));
    DType dtype = network.type(name).dtype();
    if (requantized != null) {
      return operators.round(operand, requantized, dtype);
    }
    return network.isHalf(node, name) ? operators.roundToHalf(operand, dtype) : operand;
  }

  private Handle round(Node node, Value value, Handle result) {
    DType dtype = value.type().dtype();
    if (side == Side.QUANTIZED && network.isHalf(node, value.name())) {
      return operators.roundToHalf(result, dtype);
    }
    // W keeps the quantize and dequantize nodes at the edges of an LPAI partition.
    boolean rounds =
        side == Side.QUANTIZED || (side == Side.WEIGHTS && node.kind() == Node.Kind.BOUNDARY);
    Encoding encoding = network.encoding(value).orElse(null);
    return rounds && encoding != null ? operators.round(result, encoding, dtype) : result;
  }

  @Override
  public void release(String value) {
    measured.release(value);
    readByUsers.release(value);
  }
}
