package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * One bias for several calls of a layer. QNN takes a bias's scale to be the input's times the
 * weights', and that holds for one of the calls alone.
 */
final class SharedBias extends LayerCause {
  private static final double SAME = 0.01;

  SharedBias() {
    super("shared-bias", Trait.SHOWS_BEFORE_LOWERING, Trait.NEEDS_FITTED_BIASES);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return context.weights().stream()
        .filter(weights -> weights.hasChannels() && weights.grid().isPerChannel())
        .filter(weights -> !context.network().readsBlocks(weights.node()))
        .flatMap(weights -> suspect(context, weights).stream())
        .toList();
  }

  private static Optional<Suspect> suspect(DiagnosisContext context, Weights weights) {
    Network network = context.network();
    String value = weights.node().result();
    Grid bias = weights.bias().flatMap(name -> Grid.of(network, name)).orElse(null);
    Encoding input = network.encoding(weights.node(), 0).orElse(null);
    if (bias == null || input == null || !bias.isPerChannel() || !isShared(context, weights)) {
      return Optional.empty();
    }
    double madeFor = bias.scale(0) / weights.grid().scale(0);
    double ratio = input.scale() / madeFor;
    // Without a device, the scales alone are the sign.
    boolean shows = context.device().isEmpty() || context.hasAlarm(value);
    if (Math.abs(ratio - 1) < SAME || !shows) {
      return Optional.empty();
    }
    Supplier<String> evidence =
        () ->
            "The layer is called more than once, and one bias serves two input scales: it was quantized for %s, and this call has %s. So the device adds %s times the bias."
                .formatted(brief(madeFor), brief(input.scale()), brief(ratio));
    double local = -20 * Math.log10(Math.abs(ratio - 1));
    return Optional.of(new Suspect(value, local, true, evidence, Map.of(), Set.of(value)));
  }

  private static boolean isShared(DiagnosisContext context, Weights weights) {
    Optional<String> own = codes(context, weights);
    return context.weights().stream().filter(other -> codes(context, other).equals(own)).count()
        > 1;
  }

  private static Optional<String> codes(DiagnosisContext context, Weights weights) {
    return weights
        .bias()
        .map(name -> (Constant.Derived) context.network().constants().get(name))
        .map(bias -> bias.node().inputs().getFirst());
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.RECIPE,
        "Give each call a bias of its own.",
        List.of(new Remedy("A bias for each call", context.recipe().fitBiases())));
  }
}
