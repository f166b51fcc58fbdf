package dev.layerscope.repair;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.forecast.NodeRecipe;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Parts;
import dev.layerscope.options.Precision;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** What a recipe costs, estimated on the baseline's graph, and whether the limits allow it. */
final class Costs {
  // Each further partition counts as this share of the baseline's bytes.
  private static final double PARTITION = 0.25;

  private final Network network;
  private final Recipe start;
  private final RepairLimits limits;
  private final LongSupplier shippedAtStart;
  private final List<Node> operators;

  Costs(Baseline baseline, RepairLimits limits, LongSupplier shippedAtStart) {
    network = baseline.network();
    start = baseline.recipe();
    this.limits = limits;
    this.shippedAtStart = shippedAtStart;
    operators =
        network.graph().nodes().stream().filter(one -> one.kind() == Node.Kind.OPERATOR).toList();
  }

  /** Refuses limits that the baseline is beyond already, since no repair takes bits away. */
  void requireStartWithinLimits() {
    int bits =
        operators.stream()
            .filter(node -> node.is(OpKind.CONVOLUTION, OpKind.LINEAR) && hasWeights(node))
            .map(node -> NodeRecipe.of(start, node))
            .filter(own -> !own.isFloat())
            .mapToInt(NodeRecipe::weightBits)
            .max()
            .orElse(0);
    if (bits > limits.weightBits().orElse(bits)) {
      throw new LayerscopeException(
          "Cannot keep weights within %s bits: %s has %s already, and a repair takes none away. Start from a recipe with fewer."
              .formatted(limits.weightBits().getAsInt(), start, bits));
    }
    if (limits.bytes().isPresent() && shippedAtStart.getAsLong() > limits.bytes().getAsLong()) {
      throw new LayerscopeException(
          "Cannot keep the program within %s bytes: with %s it has %s already. Start from a recipe with fewer bits, or allow more."
              .formatted(limits.bytes().getAsLong(), start, shippedAtStart.getAsLong()));
    }
  }

  /** The limit that rules a recipe out, as the call that sets it. */
  Optional<String> ruledOutBy(Recipe recipe) {
    return ruledOutInKind(recipe).or(() -> ruledOutInSize(recipe));
  }

  /** Whether a part of the model could have what the limits deny the whole. */
  boolean isOnlyTooLarge(Recipe recipe) {
    return ruledOutInKind(recipe).isEmpty() && ruledOutInSize(recipe).isPresent();
  }

  private Optional<String> ruledOutInKind(Recipe recipe) {
    boolean cpu = addsToTheCpu(start, recipe);
    if (limits.keepsBits() && (cpu || operators.stream().anyMatch(one -> widens(recipe, one)))) {
      return Optional.of("keepBits()");
    }
    if (limits.keepsCpu() && cpu) {
      return Optional.of("noCpu()");
    }
    if (!withTooWideWeights(recipe).isEmpty()) {
      return Optional.of("maxWeightBits(" + limits.weightBits().getAsInt() + ")");
    }
    return Optional.empty();
  }

  private Optional<String> ruledOutInSize(Recipe recipe) {
    if (limits.bytes().isPresent()) {
      long growth = constantBytes(recipe) - constantBytes(start);
      return ruledOutBy(shippedAtStart.getAsLong() + growth);
    }
    return Optional.empty();
  }

  /** The limit that rules out a program of this size. */
  Optional<String> ruledOutBy(long bytes) {
    long most = limits.bytes().orElse(bytes);
    return bytes > most ? Optional.of("maxBytes(" + most + ")") : Optional.empty();
  }

  /** The nodes whose weights a recipe takes beyond the limit. */
  List<Node> withTooWideWeights(Recipe recipe) {
    int most = limits.weightBits().orElse(Float.SIZE);
    return operators.stream()
        .filter(this::hasWeights)
        .filter(node -> weightBits(recipe, node) > Math.max(most, weightBits(start, node)))
        .toList();
  }

  static boolean addsToTheCpu(Recipe from, Recipe to) {
    RecipeOptions before = from.options();
    RecipeOptions after = to.options();
    return !before.cpuNodes().containsAll(after.cpuNodes())
        || !before.cpuOps().containsAll(after.cpuOps());
  }

  /** The bytes of all constants and activations, over those of the baseline. */
  double relativeBytes(Recipe recipe) {
    return bytes(recipe) / (double) Math.max(1, bytes(start));
  }

  /** As {@link #relativeBytes}, with a surcharge for each partition that the baseline lacks. */
  double of(Recipe recipe, long partitions) {
    return relativeBytes(recipe) + PARTITION * (partitions - network.partitionCount());
  }

  /** How many modules, or operators outside any, have more bits than in the baseline. */
  int promotions(Recipe recipe) {
    Stream<Node.Origin> wider =
        operators.stream().filter(one -> widens(recipe, one)).map(Node::origin);
    return (int)
        wider.map(one -> one.module().isEmpty() ? one.atenNode() : one.module()).distinct().count();
  }

  private long bytes(Recipe recipe) {
    long bits =
        operators.stream()
            .filter(node -> !node.moves())
            .mapToLong(
                node ->
                    node.outputs().stream().mapToLong(value -> value.type().size()).sum()
                        * activationBits(recipe, node))
            .sum();
    return bits / Byte.SIZE + constantBytes(recipe);
  }

  long constantBytes(Recipe recipe) {
    var bits = new HashMap<String, Long>();
    for (Node node : operators) {
      for (String name : node.inputs()) {
        if (isFloatConstant(name)) {
          boolean isWeights = hasWeights(node) && name.equals(weights(node));
          int each = isWeights ? weightBits(recipe, node) : activationBits(recipe, node);
          bits.merge(name, network.type(name).size() * each, Math::max);
        }
      }
    }
    return bits.values().stream().mapToLong(Long::longValue).sum() / Byte.SIZE;
  }

  private boolean widens(Recipe recipe, Node node) {
    return activationBits(recipe, node) > activationBits(start, node)
        || NodeRecipe.of(recipe, node).weightBits() > NodeRecipe.of(start, node).weightBits()
        || Precision.of(recipe.precision()).isHalf() != Precision.of(start.precision()).isHalf();
  }

  private boolean hasWeights(Node node) {
    return node.is(OpKind.CONVOLUTION, OpKind.LINEAR, OpKind.EMBEDDING, OpKind.MATRIX_PRODUCT)
        && isFloatConstant(weights(node));
  }

  private static String weights(Node node) {
    return node.inputs().get(node.is(OpKind.EMBEDDING) ? 0 : node.inputs().size() > 1 ? 1 : 0);
  }

  private boolean isFloatConstant(String name) {
    return network.constants().containsKey(name) && network.type(name).dtype().isFloat();
  }

  private static int activationBits(Recipe recipe, Node node) {
    NodeRecipe own = NodeRecipe.of(recipe, node);
    return own.isFloat() ? Float.SIZE : own.activationBits();
  }

  /** ExecuTorch gives a table or a plain matrix the bits of an activation. */
  private static int weightBits(Recipe recipe, Node node) {
    NodeRecipe own = NodeRecipe.of(recipe, node);
    boolean byRows =
        Parts.of(recipe, node.origin())
            .flatMap(RecipeOptions::perChannelEmbedding)
            .or(recipe.options()::perChannelEmbedding)
            .orElse(false);
    boolean asWeights =
        node.is(OpKind.CONVOLUTION, OpKind.LINEAR)
            || (node.is(OpKind.EMBEDDING) ? byRows : FreeFixes.becomesLinear(recipe, node));
    return asWeights && !own.isFloat() ? own.weightBits() : activationBits(recipe, node);
  }
}
