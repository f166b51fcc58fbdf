package dev.layerscope.compare;

import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import java.util.Collections;

/**
 * The error that a healthy convolution or linear makes because of its encodings.
 *
 * @param steps HTP drops the low bits of the sum: about two steps of a 16-bit input times the
 *     largest weight. That counts where the input's range is far wider than the result's.
 * @param wideWeights whether the weights have 16 bits, which are applied less exactly
 */
record Allowance(double steps, boolean wideWeights) {
  static final Allowance NONE = new Allowance(0, false);

  static Allowance of(Network network, Node node, Value value) {
    if (!Ops.isConvolution(node) && !Ops.isLinear(node)) {
      return NONE;
    }
    Grid weights = Grid.of(network, node.inputs().get(1)).orElse(null);
    Encoding input = network.encoding(node, 0).orElse(null);
    Encoding result = network.encoding(value).orElse(null);
    if (weights == null || input == null || result == null) {
      return NONE;
    }
    double span = Collections.max(weights.scales()) * (weights.max() - weights.min());
    return new Allowance(
        Math.scalb(input.scale(), input.bits() - 16) * span / result.scale(), weights.bits() > 8);
  }
}
