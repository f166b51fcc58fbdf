package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.TensorEdit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A bias that does not fit the 32-bit accumulator. The encodings alone show it. */
final class BiasOverflow extends LayerCause {
  private static final double LIMIT = 0x1p31;

  BiasOverflow() {
    super("bias-overflow", Trait.SHOWS_BEFORE_LOWERING, Trait.NEEDS_FITTED_BIASES);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    var suspects = new ArrayList<Suspect>();
    for (Weights weights : context.weights()) {
      if (weights.hasChannels() && weights.bias().isPresent()) {
        Optional<Encoding> input = context.network().encoding(weights.node(), 0);
        input.flatMap(encoding -> suspect(weights, encoding)).ifPresent(suspects::add);
      }
    }
    for (Node node : context.graph().nodes()) {
      saturated(context.network(), node).ifPresent(suspects::add);
    }
    return suspects;
  }

  /** Where the float bias is not known, its codes show that it was cut. */
  private static Optional<Suspect> saturated(Network network, Node node) {
    if (!node.is(OpKind.CONVOLUTION, OpKind.LINEAR)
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
    if (cut == 0) {
      return Optional.empty();
    }
    String value = node.result();
    Supplier<String> evidence =
        () ->
            "The bias is at the limit of 32 bits in %s of %s. What that costs only the model can tell."
                .formatted(cut, Numbers.count(codes.type().size(), "channel"));
    return Optional.of(new Suspect(value, (double) -cut, true, evidence, Map.of(), Set.of(value)));
  }

  private static Optional<Suspect> suspect(Weights weights, Encoding input) {
    double[] biases = weights.biases();
    IntToDoubleFunction steps =
        channel -> Math.abs(biases[channel]) / (input.scale() * weights.grid().scale(channel));
    List<Integer> over =
        IntStream.range(0, biases.length)
            .filter(channel -> steps.applyAsDouble(channel) > LIMIT)
            .boxed()
            .toList();
    if (over.isEmpty()) {
      return Optional.empty();
    }
    String value = weights.node().result();
    int worst = Collections.max(over, Comparator.comparingDouble(steps::applyAsDouble));
    double excess = steps.applyAsDouble(worst) / LIMIT;
    Supplier<String> evidence =
        () ->
            "The bias passes 32 bits in %s of %s. In channel %s it is %s, which is %s times the limit at an input scale of %s and a weight scale of %s."
                .formatted(
                    over.size(),
                    Numbers.count(biases.length, "channel"),
                    worst,
                    brief(biases[worst]),
                    brief(excess),
                    brief(input.scale()),
                    brief(weights.grid().scale(worst)));
    Map<String, TensorEdit> changes =
        Map.of(weights.bias().orElseThrow(), new TensorEdit.Lowered());
    return Optional.of(
        new Suspect(value, -20 * Math.log10(excess), true, evidence, changes, Set.of(value)));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.RECIPE,
        "Widen the weight scales of those channels.",
        List.of(new Remedy("Fit the biases into 32 bits", context.recipe().fitBiases())));
  }
}
