package dev.layerscope.graph;

import com.google.common.base.Suppliers;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** The quantized weights of a convolution, a linear or a norm. */
public final class Weights {
  private final Network network;
  private final Node node;
  private final Grid grid;
  private final Supplier<double[]> magnitudes = Suppliers.memoize(this::findMagnitudes);

  private Weights(Network network, Node node, Grid grid) {
    this.network = network;
    this.node = node;
    this.grid = grid;
  }

  /** The weights of every node that has them, in graph order. */
  public static List<Weights> in(Network network) {
    return network.graph().nodes().stream()
        .filter(
            node -> node.inputs().size() > 1 && network.isQuantizedConstant(node.inputs().get(1)))
        .filter(node -> node.is(OpKind.CONVOLUTION, OpKind.LINEAR, OpKind.NORM))
        .flatMap(
            node ->
                Grid.of(network, node.inputs().get(1))
                    .map(grid -> new Weights(network, node, grid))
                    .stream())
        .toList();
  }

  public Node node() {
    return node;
  }

  /** The constant's name. */
  public String name() {
    return node.inputs().get(1);
  }

  public Grid grid() {
    return grid;
  }

  public long size() {
    return network.type(name()).size();
  }

  /** Whether the quantizer can give each channel a scale. It cannot for a norm. */
  public boolean hasChannels() {
    return node.is(OpKind.CONVOLUTION, OpKind.LINEAR);
  }

  /** The axis of the output's channels. */
  public int axis() {
    return node.isTransposedConvolution() ? 1 : 0;
  }

  /** The largest float magnitude in each channel. */
  public DoubleStream magnitudes() {
    return Arrays.stream(magnitudes.get());
  }

  public double magnitude(int channel) {
    return magnitudes.get()[channel];
  }

  public int channels() {
    return magnitudes.get().length;
  }

  /** The name of the quantized bias, if there is one. */
  public Optional<String> bias() {
    return node.inputs().stream().skip(2).findFirst().filter(network::isQuantizedConstant);
  }

  /** The float bias of each channel; empty if there is none. */
  public double[] biases() {
    return bias().map(name -> network.floats(name).read().toArray()).orElse(new double[0]);
  }

  /** The share of the weights that quantization turns to zero. */
  public double zeroed() {
    long[] count = {0};
    forEach(
        (channel, value) ->
            count[0] += value != 0 && Math.abs(value) < grid.scale(channel) / 2 ? 1 : 0);
    return count[0] / (double) size();
  }

  private double[] findMagnitudes() {
    var found = new double[Math.toIntExact(network.type(name()).shape().get(axis()))];
    forEach((channel, value) -> found[channel] = Math.max(found[channel], Math.abs(value)));
    return found;
  }

  private interface Visitor {
    void visit(int channel, double value);
  }

  private void forEach(Visitor visitor) {
    try (Arena arena = Arena.ofConfined()) {
      Tensor floats = network.floats(name()).map(arena);
      List<Long> shape = floats.shape();
      var run =
          new double[Math.toIntExact(TensorType.sizeOf(shape.subList(axis() + 1, shape.size())))];
      for (long start = 0; start < floats.size(); start += run.length) {
        floats.read(start, run, run.length);
        int channel = (int) (start / run.length % shape.get(axis()));
        for (double value : run) {
          visitor.visit(channel, value);
        }
      }
    }
  }
}
