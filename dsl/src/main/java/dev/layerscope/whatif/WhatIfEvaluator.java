package dev.layerscope.whatif;

import static java.util.Objects.requireNonNull;

import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.LiveValues;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch.Handle;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs a what-if. */
final class WhatIfEvaluator implements GraphEvaluator {
  /** Gives a constant, changed or not. */
  interface Constants {
    Handle get(String name, Optional<TensorEdit> change);
  }

  private final Operators operators;
  private final Network network;
  private final GraphEdits edits;
  private final boolean foldsRelu;
  private final Constants constants;
  private final Iterator<StoredTensor> inputs;
  private final LiveValues values;
  private int skipped;
  private Map<String, Handle> known = Map.of();

  WhatIfEvaluator(
      Operators operators,
      Sample sample,
      GraphEdits edits,
      boolean foldsRelu,
      Constants constants) {
    this.operators = operators;
    this.network = operators.network();
    this.edits = edits;
    this.foldsRelu = foldsRelu;
    this.constants = constants;
    inputs = sample.inputs().iterator();
    values = new LiveValues(operators.torch());
  }

  /** Takes the values of a point in place of computing the nodes before it. */
  void resumeAt(ResumePoints.Point point) {
    skipped = point.position();
    known = point.values();
  }

  @Override
  public void evaluate(Node node) {
    if (skipped > 0) {
      skipped--;
      if (node.kind() == Node.Kind.INPUT) {
        inputs.next();
      }
      node.outputs().stream()
          .map(Value::name)
          .filter(known::containsKey)
          .forEach(name -> values.put(name, requireNonNull(known.get(name))));
      return;
    }
    List<Handle> results = operators.evaluate(node, inputs, slot -> operand(node, slot));
    for (int i = 0; i < results.size(); i++) {
      String name = node.outputs().get(i).name();
      TensorEdit change = edits.tensors().get(name);
      boolean folded = isFolded(name) && !(change instanceof TensorEdit.Add);
      Handle result =
          change == null || folded || isRoundedAlready(node, change)
              ? results.get(i)
              : change.apply(operators, name, results.get(i));
      values.put(name, saturated(node, node.outputs().get(i), result));
    }
  }

  /** Whether a node only rearranges values that this edit has rounded before. */
  private boolean isRoundedAlready(Node node, TensorEdit change) {
    return change instanceof TensorEdit.Round round
        && round.encoding().bits() <= Short.SIZE
        && node.moves()
        && change.equals(edits.tensors().get(node.inputs().getFirst()))
        && !edits.operands().containsKey(new Operand(node.name(), 0));
  }

  /** A ReLU that rounds its operand again is not folded. */
  private boolean isFolded(String value) {
    return foldsRelu
        && network.onlyFeedsRelu(value)
        && !edits.operands().containsKey(network.graph().operands(value).getFirst());
  }

  /**
   * A rounded divisor may be zero. The program's result then saturates, so a what-if that leaves
   * that result in float must not go on with an infinity.
   */
  private Handle saturated(Node node, Value value, Handle result) {
    Encoding encoding = network.encoding(value).orElse(null);
    if (encoding == null || edits.tensors().isEmpty() || !node.is(OpKind.WITH_A_POLE)) {
      return result;
    }
    double low = encoding.value((double) encoding.min());
    double high = encoding.value((double) encoding.max());
    return operators.torch().apply("aten.nan_to_num.default", result, low, high, low);
  }

  /** A value that is still live, or a constant. */
  Handle get(String name) {
    return values
        .find(name)
        .orElseGet(() -> constants.get(name, Optional.ofNullable(edits.tensors().get(name))));
  }

  private Handle operand(Node node, int slot) {
    String name = node.inputs().get(slot);
    Encoding again = edits.operands().get(new Operand(node.name(), slot));
    return again == null
        ? get(name)
        : operators.round(get(name), again, network.type(name).dtype());
  }

  @Override
  public void release(String value) {
    values.release(value);
  }
}
