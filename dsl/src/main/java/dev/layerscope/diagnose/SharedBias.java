package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One bias for several calls of a layer. QNN takes a bias's scale to be the input's times the
 * weights', and that holds for one of the calls alone.
 */
final class SharedBias implements Cause {
  private static final double SAME = 0.01;

  @Override
  public String id() {
    return "shared-bias";
  }

  @Override
  public List<Site> sites(Case study) {
    return study.weights().stream()
        .filter(weights -> weights.hasChannels() && weights.grid().isPerChannel())
        .filter(weights -> !study.network().readsBlocks(weights.node()))
        .flatMap(weights -> site(study, weights).stream())
        .toList();
  }

  private static Optional<Site> site(Case study, Weights weights) {
    Network network = study.network();
    String value = weights.node().outputs().getFirst().name();
    Grid bias = weights.bias().flatMap(name -> Grid.of(network, name)).orElse(null);
    Encoding input = network.encoding(weights.node(), 0).orElse(null);
    if (bias == null || input == null || !bias.isPerChannel() || !isShared(study, weights)) {
      return Optional.empty();
    }
    double madeFor = bias.scale(0) / weights.grid().scale(0);
    double ratio = input.scale() / madeFor;
    // Without a device, the scales alone are the sign.
    boolean shows = study.device().isEmpty() || study.layer(value).alarm().isPresent();
    return Math.abs(ratio - 1) < SAME || !shows
        ? Optional.empty()
        : Optional.of(
            new Site(
                value,
                -20 * Math.log10(Math.abs(ratio - 1)),
                true,
                () ->
                    "The layer is called more than once, and one bias serves two input scales: it was quantized for %s, and this call has %s. So the device adds %s times the bias."
                        .formatted(brief(madeFor), brief(input.scale()), brief(ratio)),
                Map.of(),
                Set.of(value)));
  }

  private static boolean isShared(Case study, Weights weights) {
    return study.weights().stream()
            .filter(other -> codes(study, other).equals(codes(study, weights)))
            .count()
        > 1;
  }

  private static Optional<String> codes(Case study, Weights weights) {
    return weights
        .bias()
        .map(name -> (Constant.Derived) study.network().constants().get(name))
        .map(bias -> bias.node().inputs().getFirst());
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.RECIPE,
        "Give each call a bias of its own.",
        List.of(new Remedy("A bias for each call", study.recipe().fitBiases())));
  }
}
