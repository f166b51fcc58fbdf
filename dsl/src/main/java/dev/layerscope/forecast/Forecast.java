package dev.layerscope.forecast;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Recipe;
import dev.layerscope.forecast.ObservedEncodings.Reuse;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/**
 * Predicts another recipe's roundings on a network that is lowered already, in a fraction of a
 * second where quantizing and lowering take a minute. The next lowering shows any mistake.
 */
public final class Forecast {
  /** In a quick forecast, ranges come from at most this many calibration samples. */
  private static final int MOST_RANGE_SAMPLES = 64;

  // The host computes about this many elements in a second.
  private static final long CHEAP_ELEMENTS = 1L << 26;

  /**
   * A recipe's what-if.
   *
   * @param edits its roundings
   * @param needsFittedBiases whether a bias fits only with a wider scale, its own or that of its
   *     weights
   * @param guessesHistograms whether other ranges stand in for some that only a histogram can give
   */
  public record Prediction(
      Recipe recipe, GraphEdits edits, boolean needsFittedBiases, boolean guessesHistograms) {}

  private final WhatIfRunner whatIfs;
  private final Network network;
  private final Network converted;
  private final Graph graph;
  private final Recipe lowered;
  private final Calibration calibration;
  private final Reuse reuse;
  private final Map<String, Weights> weights = new HashMap<>();
  private final ObserverPlacement was;

  private Forecast(WhatIfRunner whatIfs, Recipe lowered, Calibration calibration, Reuse reuse) {
    this.whatIfs = whatIfs;
    this.lowered = lowered;
    this.calibration = calibration;
    this.reuse = reuse;
    network = whatIfs.network();
    converted = network.asConverted();
    graph = network.graph();
    Weights.in(network).stream()
        .filter(Weights::hasChannels)
        .forEach(own -> weights.put(own.node().name(), own));
    was =
        new ObserverPlacement(
            network, lowered, weights.values().stream().map(Weights::name).collect(toSet()));
  }

  /** For a finding: new ranges come from {@link #MOST_RANGE_SAMPLES} of the calibration samples. */
  public static Forecast quick(WhatIfRunner whatIfs, Recipe lowered, List<Sample> calibration) {
    var some = new Calibration(whatIfs, calibration, MOST_RANGE_SAMPLES);
    return new Forecast(whatIfs, lowered, some, reuse(whatIfs, calibration));
  }

  /** New ranges come from all the calibration samples. */
  static Forecast thorough(WhatIfRunner whatIfs, Recipe lowered, List<Sample> calibration) {
    var all = new Calibration(whatIfs, calibration, calibration.size());
    return new Forecast(whatIfs, lowered, all, reuse(whatIfs, calibration));
  }

  private static Reuse reuse(WhatIfRunner whatIfs, List<Sample> calibration) {
    return calibration.size() <= cheapPasses(whatIfs.network().graph())
        ? Reuse.REFINED
        : Reuse.AS_THEY_ARE;
  }

  /** How many samples the host takes through a graph in about a second. */
  static int cheapPasses(Graph graph) {
    long elements = graph.values().mapToLong(value -> value.type().size()).sum();
    return (int) Math.min(CHEAP_ELEMENTS / Math.max(elements, 1), MOST_RANGE_SAMPLES);
  }

  /** The recipe as it is, also if a bias overflows under it. */
  public Prediction of(Recipe recipe) {
    return new Walk(recipe).run();
  }

  /** The recipe, with {@code fitBiases()} if it needs that. */
  public Prediction withFittingBiases(Recipe recipe) {
    Prediction plain = of(recipe);
    return plain.needsFittedBiases() ? of(recipe.fitBiases()) : plain;
  }

  /** The roundings of one recipe, found in graph order. */
  private final class Walk {
    private final Recipe recipe;
    private final ObserverPlacement wanted;
    private final GraphEdits floats;
    private final ObservedEncodings encodings;
    private final WeightEdits weightEdits = new WeightEdits(network);
    private final Map<String, TensorEdit> tensors = new HashMap<>();
    private final Map<Operand, Encoding> operands = new HashMap<>();

    Walk(Recipe recipe) {
      this.recipe = recipe;
      wanted = was.with(recipe);
      floats =
          recipe.options().maskLimit().isPresent()
              ? GraphEdits.FLOAT
              : InfiniteConstants.edits(graph, calibration, was, wanted);
      encodings = new ObservedEncodings(was, wanted, floats, calibration, reuse);
    }

    Prediction run() {
      for (Node node : graph.nodes()) {
        NodeRecipe own = wanted.recipe(node);
        if (!own.isFloat()) {
          read(node);
        }
        for (Value value : node.outputs()) {
          write(node, value);
        }
      }
      if (whatIfs.foldsRelu()) {
        tensors.keySet().removeIf(this::becomesFolded);
      }
      tensors.putAll(weightEdits.edits());
      floats
          .tensors()
          .forEach(
              (name, first) ->
                  tensors.merge(name, first, (second, _) -> new TensorEdit.Both(first, second)));
      return new Prediction(
          recipe,
          new GraphEdits(tensors, operands),
          weightEdits.needsFittedBiases(),
          encodings.guessesHistograms());
    }

    /** Whether a ReLU rounded this value again under the lowered recipe, and no longer does. */
    private boolean becomesFolded(String name) {
      return graph.computes(name)
          && network.onlyReluReads(name)
          && !network.onlyFeedsRelu(name)
          && !operands.containsKey(graph.operands(name).getFirst());
    }

    private void write(Node node, Value value) {
      String name = value.name();
      if (network.isHalf(node, name) && !wanted.recipe(node).isFloat()) {
        tensors.put(name, new TensorEdit.Half());
      } else if (isRoundedForAllReaders(name)) {
        network
            .encoding(value)
            .flatMap(old -> wanted.of(name).map(own -> encodings.of(own, was.of(name), old)))
            .ifPresent(encoding -> tensors.put(name, new TensorEdit.Round(encoding)));
      }
    }

    /** Otherwise each reader rounds the value for itself, or does not. */
    private boolean isRoundedForAllReaders(String name) {
      return wanted.isResult(name)
          || (!was.isResult(name) && (wanted.readersAgree(name) || !was.readersAgree(name)));
    }

    private void read(Node node) {
      NodeRecipe own = wanted.recipe(node);
      Optional<Encoding> input = Optional.empty();
      for (int slot = 0; slot < node.inputs().size(); slot++) {
        Optional<Encoding> encoding = read(node, slot);
        input = slot == 0 ? encoding : input;
      }
      if (node.inputs().stream().anyMatch(network::isQuantizedConstant)) {
        var before =
            new WeightEdits.Choice(
                was.recipe(node), converted.encoding(node, 0), lowered.options().fitBiases());
        var after = new WeightEdits.Choice(own, input, recipe.options().fitBiases());
        Optional.ofNullable(weights.get(node.name()))
            .ifPresent(found -> weightEdits.add(found, before, after));
        weightEdits.addOtherBiases(node, before, after);
      }
    }

    /** Rounds an operand, unless it comes in the encoding that is wanted. Returns that encoding. */
    private Optional<Encoding> read(Node node, int slot) {
      String name = node.inputs().get(slot);
      var operand = new Operand(node.name(), slot);
      RangeObserver observer = wanted.of(operand).orElse(null);
      if (observer == null) {
        return Optional.empty();
      }
      boolean isConstant = !graph.computes(name);
      Encoding old = isConstant ? ofConstant(name) : converted.encoding(node, slot).orElseThrow();
      Encoding encoding = encodings.of(observer, was.of(operand), old);
      var round = new TensorEdit.Round(encoding);
      if (isConstant) {
        boolean same = encoding.equals(old) && !floats.tensors().containsKey(name);
        tensors.putIfAbsent(name, same ? new TensorEdit.Lowered() : round);
      } else if (!round.equals(tensors.get(name)) && !readsFloats(node, slot)) {
        operands.put(operand, encoding);
      }
      return Optional.of(encoding);
    }

    /** Lowering drops the rounding between two nodes on the CPU. */
    private boolean readsFloats(Node node, int slot) {
      return network.encoding(node, slot).isEmpty();
    }

    private Encoding ofConstant(String name) {
      JsonNode args =
          ((Constant.Derived) requireNonNull(network.constants().get(name))).node().call().args();
      return new Encoding(
          args.get(1).asDouble(), args.get(2).asLong(), args.get(3).asLong(), args.get(4).asLong());
    }
  }
}
