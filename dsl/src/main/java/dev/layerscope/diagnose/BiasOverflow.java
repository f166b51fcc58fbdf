package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.compare.Change;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Weights;
import dev.layerscope.io.Numbers;
import dev.layerscope.tensor.Encoding;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A bias that does not fit the 32-bit accumulator. The encodings alone show it. */
final class BiasOverflow implements Cause {
  private static final double LIMIT = 0x1p31;

  @Override
  public String id() {
    return "bias-overflow";
  }

  @Override
  public List<Site> sites(Case study) {
    Stream<Site> measured =
        study.weights().stream()
            .filter(weights -> weights.hasChannels() && weights.bias().isPresent())
            .flatMap(
                weights ->
                    study
                        .network()
                        .encoding(weights.node(), 0)
                        .flatMap(input -> site(weights, input))
                        .stream());
    return Stream.concat(
            measured,
            study.graph().nodes().stream()
                .flatMap(node -> saturated(study.network(), node).stream()))
        .toList();
  }

  /** Where the float bias is not known, its codes show that it was cut. */
  private static Optional<Site> saturated(Network network, Node node) {
    if (!(Ops.isConvolution(node) || Ops.isLinear(node))
        || node.inputs().size() < 3
        || !(network.constants().get(node.inputs().get(2)) instanceof Constant.Derived bias)
        || bias.original() != null
        || !(network.constants().get(bias.node().inputs().getFirst())
            instanceof Constant.Stored codes)) {
      return Optional.empty();
    }
    long cut =
        Arrays.stream(codes.tensor().read().toArray())
            .filter(code -> Math.abs(code) >= LIMIT - 1)
            .count();
    String value = node.outputs().getFirst().name();
    return cut == 0
        ? Optional.empty()
        : Optional.of(
            new Site(
                value,
                (double) -cut,
                true,
                () ->
                    "The bias is at the limit of 32 bits in %s of %s. What that costs only the model can tell."
                        .formatted(cut, Numbers.count(codes.type().size(), "channel")),
                Map.of(),
                Set.of(value)));
  }

  private static Optional<Site> site(Weights weights, Encoding input) {
    double[] biases = weights.biases();
    IntToDoubleFunction steps =
        channel -> Math.abs(biases[channel]) / (input.scale() * weights.grid().scale(channel));
    List<Integer> over =
        IntStream.range(0, biases.length)
            .filter(channel -> steps.applyAsDouble(channel) > LIMIT)
            .boxed()
            .toList();
    String value = weights.node().outputs().getFirst().name();
    return over.stream()
        .max(Comparator.comparingDouble(steps::applyAsDouble))
        .map(
            worst ->
                new Site(
                    value,
                    -20 * Math.log10(steps.applyAsDouble(worst) / LIMIT),
                    true,
                    () ->
                        "The bias passes 32 bits in %s of %s. In channel %s it is %s, which is %s times the limit at an input scale of %s and a weight scale of %s."
                            .formatted(
                                over.size(),
                                Numbers.count(biases.length, "channel"),
                                worst,
                                brief(biases[worst]),
                                brief(steps.applyAsDouble(worst) / LIMIT),
                                brief(input.scale()),
                                brief(weights.grid().scale(worst))),
                    Map.of(weights.bias().orElseThrow(), new Change.Lowered()),
                    Set.of(value)));
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.RECIPE,
        "Widen the weight scales of those channels.",
        List.of(new Remedy("Fit the biases into 32 bits", study.recipe().fitBiases())));
  }
}
