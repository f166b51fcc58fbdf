package dev.layerscope.graph;

import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/**
 * The scales and the range of codes of a quantized constant.
 *
 * @param scales one, or one for each channel
 */
public record Grid(List<Double> scales, long min, long max) {
  /**
   * The grid of a constant, if it has one scale or a row of them. A channel that is divided into
   * blocks gets the largest scale of its blocks.
   */
  public static Optional<Grid> of(Network network, String name) {
    if (!(network.constants().get(name) instanceof Constant.Derived derived)) {
      return Optional.empty();
    }
    Node node = derived.node();
    JsonNode args = node.call().args();
    if (node.is(OpKind.DEQUANTIZE) && node.is(OpKind.PER_TENSOR) && args.path(1).isNumber()) {
      return Optional.of(
          new Grid(List.of(args.get(1).asDouble()), args.get(3).asLong(), args.get(4).asLong()));
    }
    if (node.is(OpKind.PER_BLOCK)
        && network.constants().get(node.inputs().get(1)) instanceof Constant.Stored blocks) {
      List<Double> all = Doubles.asList(blocks.tensor().read().toArray());
      int perChannel = (int) (all.size() / network.type(name).shape().getFirst());
      List<Double> scales =
          Lists.partition(all, perChannel).stream().map(Collections::max).toList();
      return Optional.of(new Grid(scales, args.path(5).asLong(-7), args.path(6).asLong(7)));
    }
    if (node.is(OpKind.PER_CHANNEL)
        && network.constants().get(node.inputs().get(1)) instanceof Constant.Stored stored) {
      List<Double> scales = Doubles.asList(stored.tensor().read().toArray());
      return Optional.of(new Grid(scales, args.get(4).asLong(), args.get(5).asLong()));
    }
    return Optional.empty();
  }

  public boolean isPerChannel() {
    return scales.size() > 1;
  }

  /** The groups of a transposed convolution share their scales. */
  public double scale(int channel) {
    return scales.get(channel % scales.size());
  }

  public int bits() {
    return Long.SIZE - Long.numberOfLeadingZeros(max - min);
  }
}
