package dev.layerscope.forecast;

import com.google.common.base.Suppliers;
import com.google.common.primitives.Doubles;
import dev.layerscope.api.Range;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Predicts another recipe's roundings on a network that is lowered already, in a fraction of a
 * second where quantizing and lowering take a minute. The next lowering shows any mistake.
 */
public final class Forecast {
  /** A forecast is measured on at most this many samples. */
  public static final int MOST_SAMPLES = 8;

  /** Ranges come from at most this many calibration samples. */
  public static final int MOST_RANGE_SAMPLES = 64;

  private static final double BIAS_STEPS = 0x1p30;
  // At 16 bits, a smaller bias has the least scale that ExecuTorch allows, and so cannot wrap.
  private static final double MAY_WRAP = 3;

  /**
   * A recipe's what-if.
   *
   * @param edits its roundings
   * @param needsFittedBiases whether a bias fits only with a wider scale, its own or that of its
   *     weights
   * @param bytes the size of all weights and activations, which one run must move
   */
  public record Prediction(GraphEdits edits, boolean needsFittedBiases, long bytes) {}

  private final WhatIfRunner whatIfs;
  private final Network network;
  private final Graph graph;
  private final Recipe lowered;
  private final boolean afresh;
  private final Map<String, Weights> weights = new HashMap<>();
  private final Map<String, double[]> biases = new HashMap<>();
  private final Supplier<Map<String, Range>> ranges;
  private final Supplier<Map<Encoding, Range>> sharedRanges;

  /** With {@code afresh}, all ranges come from {@code calibration}, and none from the network. */
  public Forecast(WhatIfRunner whatIfs, Recipe lowered, List<Sample> calibration, boolean afresh) {
    this.afresh = afresh;
    this.whatIfs = whatIfs;
    this.lowered = lowered;
    network = whatIfs.network();
    graph = network.graph();
    // The weights of a norm have the bits of its activations, as other constants do.
    Weights.in(network).stream()
        .filter(Weights::hasChannels)
        .forEach(own -> weights.put(own.node().name(), own));
    ranges =
        Suppliers.memoize(
            () -> whatIfs.ranges(GraphEdits.FLOAT, Sample.spread(calibration, MOST_RANGE_SAMPLES)));
    sharedRanges = Suppliers.memoize(this::findSharedRanges);
  }

  /** The range of each encoding. Values have equal encodings only if they share an observer. */
  private Map<Encoding, Range> findSharedRanges() {
    var shared = new HashMap<Encoding, Range>();
    for (Map.Entry<String, Range> range : ranges.get().entrySet()) {
      network
          .encoding(graph.value(range.getKey()))
          .ifPresent(encoding -> shared.merge(encoding, range.getValue(), Range::span));
    }
    return shared;
  }

  public Optional<Weights> weights(Node node) {
    return Optional.ofNullable(weights.get(node.name()));
  }

  public Prediction of(Recipe recipe) {
    return new Walk(recipe).run();
  }

  /** The roundings of one recipe, found in graph order. */
  private final class Walk {
    private final Recipe recipe;
    private final Map<String, TensorEdit> tensors = new HashMap<>();
    private final Map<Operand, Encoding> operands = new HashMap<>();
    private boolean widens;
    private long bytes;

    Walk(Recipe recipe) {
      this.recipe = recipe;
    }

    Prediction run() {
      for (Node node : graph.nodes()) {
        NodeRecipe wanted = NodeRecipe.of(recipe, reader(node));
        NodeRecipe was = NodeRecipe.of(lowered, reader(node));
        for (int slot = 0; slot < node.inputs().size(); slot++) {
          read(node, slot, wanted, was);
        }
        for (Value value : node.outputs()) {
          write(node, value, wanted, was);
          int bits = wanted.isFloat() ? Float.SIZE : wanted.activationBits();
          bytes += node.moves() ? 0 : value.type().size() * bits / Byte.SIZE;
        }
      }
      return new Prediction(new GraphEdits(tensors, operands), widens, bytes);
    }

    /** An input is quantized as its first reader asks. */
    private Node reader(Node node) {
      List<Node> users = graph.users(node.result());
      return node.kind() == Node.Kind.OPERATOR || users.isEmpty() ? node : reader(users.getFirst());
    }

    private void write(Node node, Value value, NodeRecipe wanted, NodeRecipe was) {
      String name = value.name();
      String owner = whatIfs.structure().ownerOrSelf(name);
      if (!owner.equals(name)) {
        Optional.ofNullable(tensors.get(owner)).ifPresent(change -> tensors.put(name, change));
      } else if (!wanted.isFloat() && network.isHalf(node, name)) {
        tensors.put(name, new TensorEdit.Half());
      } else if (!wanted.isFloat()) {
        network
            .encoding(value)
            .ifPresent(
                old -> tensors.put(name, new TensorEdit.Round(encode(name, old, wanted, was))));
      }
    }

    private void read(Node node, int slot, NodeRecipe wanted, NodeRecipe was) {
      String name = node.inputs().get(slot);
      if (!graph.computes(name)) {
        readConstant(node, slot, wanted, was);
        return;
      }
      Encoding old = network.encoding(node, slot).orElse(null);
      if (old != null && !wanted.isFloat() && !node.moves()) {
        Encoding own = encode(name, old, wanted, was);
        Encoding given = encodingOf(name);
        if (given == null || given.bits() > own.bits()) {
          operands.put(new Operand(node.name(), slot), own);
        } else if (given.bits() < own.bits() && whatIfs.folds(name)) {
          // A ReLU with other bits is not folded.
          operands.put(new Operand(node.name(), slot), given);
        }
      }
    }

    private void readConstant(Node node, int slot, NodeRecipe wanted, NodeRecipe was) {
      String name = node.inputs().get(slot);
      Weights own = weights.get(node.name());
      if (!network.isQuantizedConstant(name) || wanted.isFloat()) {
        return;
      }
      Optional<Grid> wide = Grid.of(network, name).filter(grid -> grid.bits() == Integer.SIZE);
      if (wide.isPresent()) {
        readBias(name, wide.get(), wanted, was);
        return;
      }
      if (own != null && own.name().equals(name)) {
        boolean same =
            wanted.weightBits() == was.weightBits() && wanted.perChannel() == was.perChannel();
        tensors.put(
            name,
            same && (wanted.roundsLike(was) || !wanted.perChannel())
                ? new TensorEdit.Lowered()
                : new TensorEdit.Regrid(grid(own, wanted), own.axis()));
        bytes += own.size() * wanted.weightBits() / Byte.SIZE;
      } else {
        if (wanted.activationBits() == was.activationBits()) {
          tensors.put(name, new TensorEdit.Lowered());
        }
        bytes += network.type(name).size() * wanted.activationBits() / Byte.SIZE;
      }
    }

    /** A bias that fits is exact enough to stay in float. One with a scale of its own may wrap. */
    private void readBias(String name, Grid grid, NodeRecipe wanted, NodeRecipe was) {
      if (recipe.options().fitBiases() || wanted.perChannel()) {
        return;
      }
      if (!grid.isPerChannel()
          && wanted.activationBits() == was.activationBits()
          && !lowered.options().fitBiases()) {
        tensors.put(name, new TensorEdit.Lowered());
      } else {
        widens |=
            Doubles.max(biases.computeIfAbsent(name, _ -> network.floats(name).read().toArray()))
                > MAY_WRAP;
      }
    }

    private Grid grid(Weights own, NodeRecipe wanted) {
      long top = (1L << (wanted.weightBits() - 1)) - 1;
      double[] bias = biases.computeIfAbsent(own.name(), _ -> own.biases());
      Node node = own.node();
      Encoding requantized = operands.get(new Operand(node.name(), 0));
      Encoding input = requantized == null ? encodingOf(node.inputs().getFirst()) : requantized;
      double inputScale = input == null ? 1 : input.scale();
      var scales = new ArrayList<Double>();
      for (int channel = 0; channel < own.channels(); channel++) {
        double plain = Math.max(own.magnitude(channel) / top, Float.MIN_NORMAL);
        double needed =
            channel < bias.length ? Math.abs(bias[channel]) / inputScale / BIAS_STEPS : 0;
        widens |= needed > plain;
        scales.add(Math.max(plain, needed));
      }
      return new Grid(wanted.perChannel() ? scales : List.of(Collections.max(scales)), -top, top);
    }

    private @Nullable Encoding encodingOf(String value) {
      return tensors.get(value) instanceof TensorEdit.Round round ? round.encoding() : null;
    }

    private Encoding encode(String value, Encoding old, NodeRecipe wanted, NodeRecipe was) {
      boolean leftConcat =
          graph.users(value).stream()
              .anyMatch(user -> user.is(OpKind.CONCAT) && NodeRecipe.of(recipe, user).isFloat());
      if (wanted.roundsLike(was) && !leftConcat && !afresh) {
        return old;
      }
      var range = new Range(old.value((double) old.min()), old.value((double) old.max()));
      // A power of two is a scale that the operator fixes, as sigmoid does.
      boolean observed = old.scale() != Math.scalb(1.0, Math.getExponent(old.scale()));
      double widening = observed ? wanted.headroom() : 1;
      if (observed && leftConcat) {
        range = ranges.get().getOrDefault(value, range);
      } else if (observed && (afresh || wanted.observer() != was.observer())) {
        range = sharedRanges.get().getOrDefault(old, ranges.get().getOrDefault(value, range));
      } else if (observed) {
        widening /= was.headroom();
      }
      range = new Range(widening * range.low(), widening * range.high()).span(new Range(0, 0));
      long top = (1L << wanted.activationBits()) - 1;
      double scale = (range.high() - range.low()) / top;
      return scale > 0 && Double.isFinite(scale)
          ? new Encoding(scale, Math.round(-range.low() / scale), 0, top)
          : old;
    }
  }
}
