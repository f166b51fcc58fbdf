package dev.layerscope.graph;

import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/**
 * One operator, cut out of a network with the tensors that it read on the device.
 *
 * @param call the operator and its arguments
 * @param operands what it reads, one for each tensor argument
 * @param results those of its results that are used
 * @param several whether it returns a tuple
 */
public record OneOp(
    Node.Call call, List<Argument> operands, List<Result> results, boolean several) {
  /** A limit on the {@code gain}, {@code mean} or {@code a channel's mean}, in % or in steps. */
  public record Limit(String measure, String unit, double most, int channelAxis) {}

  /** An operand. */
  public sealed interface Argument {}

  /**
   * A value that the device computed, which becomes an input; and the operator of the same
   * partition that it came from.
   */
  public record Computed(Tensor values, Optional<Encoding> encoding, Optional<OneOp> producer)
      implements Argument {}

  /** A constant as it is stored. */
  public record Stored(StoredTensor tensor) implements Argument {}

  /** A constant that is computed from others, such as weights from their codes and scales. */
  public record Derived(Node.Call call, List<Argument> operands) implements Argument {}

  /** An output of the operator, by its position. */
  public record Result(int index, Optional<Encoding> encoding) {}
}
