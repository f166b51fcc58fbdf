package dev.layerscope.forecast;

import com.google.common.primitives.Doubles;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.TensorEdit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The roundings of one recipe at the weights of convolutions and linears, and at all biases. */
final class WeightEdits {
  private static final Codes BIAS = new Codes(Integer.MIN_VALUE, Integer.MAX_VALUE);
  private static final double FITTED_BIAS_STEPS = 0x1p30;

  /**
   * All that decides the scales at a node.
   *
   * @param input the encoding of its first operand
   */
  record Choice(NodeRecipe recipe, Optional<Encoding> input, boolean fitsBiases) {}

  /** Its values tell a layer that is called several times. */
  private record Layer(String method, List<Double> biases, List<Double> scales) {}

  private final Network network;
  private final Map<String, TensorEdit> edits = new HashMap<>();
  private final Map<Layer, TensorEdit> firstCalls = new HashMap<>();
  private boolean needsFittedBiases;

  WeightEdits(Network network) {
    this.network = network;
  }

  Map<String, TensorEdit> edits() {
    return edits;
  }

  /** Whether {@code fitBiases()} would widen a scale so that a bias fits. */
  boolean needsFittedBiases() {
    return needsFittedBiases;
  }

  /** Adds a node's weights and its bias. */
  void add(Weights weights, Choice was, Choice wanted) {
    boolean perChannel = isPerChannel(weights, was, wanted);
    Codes codes = Codes.ofWeights(wanted.recipe(), perChannel);
    boolean sameCodes =
        perChannel == isPerChannel(weights, was, was)
            && codes.equals(Codes.ofWeights(was.recipe(), perChannel));
    boolean same =
        sameCodes && was.input().equals(wanted.input()) && was.fitsBiases() == wanted.fitsBiases();
    List<Double> scales =
        same || (sameCodes && !was.fitsBiases())
            ? weights.grid().scales()
            : plainScales(weights, codes, perChannel, wanted.recipe());
    double[] biases = weights.biases();
    double inputScale = wanted.input().map(Encoding::scale).orElse(1.0);
    List<Double> fitted = fitted(scales, biases, inputScale);
    if (!wanted.fitsBiases()) {
      needsFittedBiases |= !fitted.equals(scales);
    } else if (!same) {
      scales = fitted;
    }
    edits.putIfAbsent(
        weights.name(),
        sameCodes && scales.equals(weights.grid().scales())
            ? new TensorEdit.Lowered()
            : weightsEdit(weights, new Grid(scales, codes.min(), codes.max())));
    if (perChannel && biases.length > 0) {
      TensorEdit own =
          same ? new TensorEdit.Lowered() : biasEdit(derived(scales, biases.length, inputScale));
      // All the calls of a layer have the bias of the first, unless fitBiases() parts them.
      TensorEdit first =
          firstCalls.computeIfAbsent(
              new Layer(
                  network.graph().steps().methodOf(weights.node().name()),
                  Doubles.asList(biases),
                  scales),
              _ -> own);
      edits.putIfAbsent(weights.bias().orElseThrow(), wanted.fitsBiases() ? own : first);
    }
  }

  /** Adds those biases of a node that have a scale of their own. Call it after {@link #add}. */
  void addOtherBiases(Node node, Choice was, Choice wanted) {
    for (String name : node.inputs()) {
      if (edits.containsKey(name)
          || !network.isQuantizedConstant(name)
          || Grid.of(network, name).filter(grid -> grid.bits() == Integer.SIZE).isEmpty()) {
        continue;
      }
      double[] values = network.floats(name).read().toArray();
      double magnitude = Arrays.stream(values).map(Math::abs).max().orElse(0);
      float least = Codes.leastScale(wanted.recipe().activationBits());
      double scale = BIAS.scale(magnitude * (wanted.fitsBiases() ? 2 : 1), least);
      // The largest value then falls on the code 2^31, which wraps round.
      needsFittedBiases |=
          !wanted.fitsBiases() && scale > least && Doubles.max(values) == magnitude;
      edits.put(name, was.equals(wanted) ? new TensorEdit.Lowered() : biasEdit(List.of(scale)));
    }
  }

  /**
   * Lowering fills the gaps of a dilated transposed kernel with the code 0. Where weights are
   * stored as uint8, that is their lowest value.
   */
  private TensorEdit weightsEdit(Weights weights, Grid grid) {
    var regrid = new TensorEdit.Regrid(grid, weights.axis());
    return grid.min() == Byte.MIN_VALUE && weights.axis() == 1 && hasGaps(weights)
        ? new TensorEdit.Both(new TensorEdit.Replace(0, Byte.MIN_VALUE * grid.scale(0)), regrid)
        : regrid;
  }

  /** Whether some position of the kernel is zero in all channels. */
  private boolean hasGaps(Weights weights) {
    List<Long> shape = network.type(weights.name()).shape();
    long positions = weights.size() / shape.get(0) / shape.get(1);
    double[] values = network.floats(weights.name()).read().toArray();
    return IntStream.range(0, values.length)
            .filter(i -> values[i] != 0)
            .mapToLong(i -> i % positions)
            .distinct()
            .count()
        < positions;
  }

  /** Some convolutions get one scale whatever the recipe says. */
  private static boolean isPerChannel(Weights weights, Choice was, Choice choice) {
    boolean neverIs =
        was.recipe().perChannel()
            ? !weights.grid().isPerChannel() && weights.channels() > 1
            : weights.node().origin().atenOp().matches("conv_transpose1d|convolution");
    return choice.recipe().perChannel() && !neverIs;
  }

  private static List<Double> plainScales(
      Weights weights, Codes codes, boolean perChannel, NodeRecipe recipe) {
    float least = Codes.leastScale(perChannel ? 16 : recipe.activationBits());
    DoubleStream magnitudes =
        perChannel ? weights.magnitudes() : weights.magnitudes().max().stream();
    return magnitudes.map(magnitude -> codes.scale(magnitude, least)).boxed().toList();
  }

  /** Neighbouring biases share a scale of the weights if there are fewer of those. */
  private static List<Double> fitted(List<Double> scales, double[] biases, double inputScale) {
    double[] fitted = Doubles.toArray(scales);
    for (int i = 0; i < biases.length; i++) {
      int channel = (int) ((long) i * fitted.length / biases.length);
      float needed = (float) (Math.abs(biases[i]) / inputScale / FITTED_BIAS_STEPS);
      fitted[channel] = Math.max(fitted[channel], needed);
    }
    return Doubles.asList(fitted);
  }

  /** Beside weights with a scale for each channel, a bias has the input's scale times theirs. */
  private static List<Double> derived(List<Double> scales, int biases, double inputScale) {
    return IntStream.range(0, biases)
        .mapToObj(i -> scales.get((int) ((long) i * scales.size() / biases)) * inputScale)
        .toList();
  }

  private static TensorEdit biasEdit(List<Double> scales) {
    return new TensorEdit.Regrid(new Grid(scales, BIAS.min(), BIAS.max()), 0);
  }
}
