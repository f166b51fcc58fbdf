package dev.layerscope.diagnose.causes;

import dev.layerscope.api.Range;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.DoubleStream;
import tools.jackson.databind.JsonNode;

/** Finds the huge constants that mask the input of a softmax or of an exp. */
final class Masks {

  /**
   * One mask.
   *
   * @param applied the add or select that applies it
   * @param isInput whether the huge value comes with a sample
   * @param toSoftmax the values from {@code applied} to the softmax's input
   * @param carriers every value that holds the huge number
   */
  record Mask(String applied, boolean isInput, List<String> toSoftmax, Set<String> carriers) {}

  private enum HugeValue {
    NONE,
    CONSTANT,
    INPUT
  }

  private final DiagnosisContext context;
  private final Graph graph;
  private final Map<String, HugeValue> hugeValues = new HashMap<>();

  private Masks(DiagnosisContext context) {
    this.context = context;
    graph = context.graph();
  }

  static List<Mask> in(DiagnosisContext context) {
    var masks = new Masks(context);
    return context.graph().nodes().stream()
        .filter(node -> node.is(OpKind.SOFTMAX, OpKind.EXP))
        .flatMap(softmax -> masks.before(softmax).stream())
        .toList();
  }

  private Optional<Mask> before(Node softmax) {
    var path = new ArrayList<String>();
    String next = softmax.inputs().getFirst();
    while (next != null && carriesHugeValue(next)) {
      path.addFirst(next);
      Node node = graph.producer(next);
      if (node.is(OpKind.APPLIES_A_MASK)) {
        var carriers = new HashSet<String>();
        collect(path.getLast(), carriers);
        return Optional.of(new Mask(next, hugeValue(next) == HugeValue.INPUT, path, carriers));
      }
      next = node.inputs().stream().filter(this::carriesHugeValue).findFirst().orElse(null);
    }
    return Optional.empty();
  }

  private void collect(String name, Set<String> carriers) {
    if (carriesHugeValue(name) && carriers.add(name)) {
      graph.producer(name).inputs().forEach(input -> collect(input, carriers));
    }
  }

  private boolean carriesHugeValue(String name) {
    return graph.computes(name) && hugeValue(name) != HugeValue.NONE;
  }

  private HugeValue hugeValue(String name) {
    HugeValue known = hugeValues.get(name);
    if (known == null) {
      known = context.network().type(name).dtype().isFloat() ? findHugeValue(name) : HugeValue.NONE;
      hugeValues.put(name, known);
    }
    return known;
  }

  private HugeValue findHugeValue(String name) {
    if (!graph.computes(name)) {
      return valuesOf(name).anyMatch(Masks::isHuge) ? HugeValue.CONSTANT : HugeValue.NONE;
    }
    Node node = graph.producer(name);
    Range range = context.range(name);
    if (node.kind() == Node.Kind.INPUT) {
      return range.low() <= -1000 ? HugeValue.INPUT : HugeValue.NONE;
    }
    if (!node.moves() && !node.is(OpKind.APPLIES_A_MASK, OpKind.CARRIES_A_MASK, OpKind.FILL)) {
      return HugeValue.NONE;
    }
    boolean scalar =
        !node.moves() && node.call().args().valueStream().anyMatch(Masks::isHugeArgument);
    HugeValue inherited =
        node.inputs().stream()
            .map(this::hugeValue)
            .max(Comparator.naturalOrder())
            .orElse(HugeValue.NONE);
    return scalar && inherited == HugeValue.NONE ? HugeValue.CONSTANT : inherited;
  }

  /** A constant's floats; or, where only its codes are known, what those stand for. */
  private DoubleStream valuesOf(String name) {
    Network network = context.network();
    if (!(network.constants().get(name) instanceof Constant.Derived derived)
        || derived.original() != null) {
      return Arrays.stream(network.floats(name).read().toArray());
    }
    JsonNode args = derived.node().call().args();
    return derived.node().is(OpKind.DEQUANTIZE)
            && derived.node().is(OpKind.PER_TENSOR)
            && args.path(1).isNumber()
        ? valuesOf(derived.node().inputs().getFirst())
            .map(code -> (code - args.get(2).asDouble()) * args.get(1).asDouble())
        : DoubleStream.empty();
  }

  private static boolean isHugeArgument(JsonNode argument) {
    return argument.has("float") || (argument.isNumber() && isHuge(argument.asDouble()));
  }

  /** A huge positive value is subtracted, or multiplies a negative mask. */
  private static boolean isHuge(double value) {
    return value <= -100 || value >= 1000;
  }
}
