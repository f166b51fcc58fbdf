package dev.layerscope.compare;

import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import java.util.Collections;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The error that a healthy operator makes because of its encodings.
 *
 * @param steps the error in steps from HTP dropping the low bits of a sum, which matters where an
 *     input's range is far wider than the result's. docs/method.md gives the sizes.
 * @param inexactWeights whether the weights have more or fewer than 8 bits, and so are applied less
 *     exactly
 * @param leastDb the SQNR that a result in floats must have
 */
public record Allowance(double steps, boolean inexactWeights, double leastDb) {
  static final Allowance NONE = new Allowance(0, false);

  private static final double SUM_SUBSTEPS = 48;
  private static final double LEAST_FLOAT_DB = 50;

  Allowance(double steps, boolean inexactWeights) {
    this(steps, inexactWeights, LEAST_FLOAT_DB);
  }

  public static Allowance of(Network network, Node node, Value value) {
    Encoding result = network.encoding(value).orElse(null);
    if (node.is(OpKind.ADD, OpKind.SUBTRACT)) {
      double coarsest =
          IntStream.range(0, node.inputs().size())
              .mapToObj(slot -> network.encoding(node, slot))
              .flatMap(Optional::stream)
              .mapToDouble(Encoding::scale)
              .max()
              .orElse(0);
      return result == null ? NONE : new Allowance(coarsest / SUM_SUBSTEPS / result.scale(), false);
    }
    if (!node.is(OpKind.CONVOLUTION, OpKind.LINEAR)) {
      return NONE;
    }
    Grid weights = Grid.of(network, node.inputs().get(1)).orElse(null);
    Encoding input = network.encoding(node, 0).orElse(null);
    if (weights == null || input == null || result == null) {
      return NONE;
    }
    double span = Collections.max(weights.scales()) * (weights.max() - weights.min());
    return new Allowance(
        Math.scalb(input.scale(), input.bits() - 16) * span / result.scale(), weights.bits() != 8);
  }
}
