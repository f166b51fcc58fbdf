package dev.layerscope.diagnose;

import dev.layerscope.api.Range;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Finds the huge constants that mask the input of a softmax or of an exp. */
final class Masks {
  private static final Pattern APPLIES = Pattern.compile("add|sub|rsub|where|masked_fill");
  private static final Pattern CARRIES =
      Pattern.compile(
          "mul|div|neg|maximum|cat|repeat|index|triu|tril|_?to(_copy)?|type_as|contiguous|(lift_fresh|detach)(_copy)?");
  private static final Pattern FILLS = Pattern.compile("full(_like)?|scalar_tensor");

  /**
   * One mask.
   *
   * @param applied the add or select that applies it
   * @param isInput whether the huge value comes with a sample
   * @param toSoftmax the values from {@code applied} to the softmax's input
   * @param carriers every value that holds the huge number
   */
  record Mask(String applied, boolean isInput, List<String> toSoftmax, Set<String> carriers) {}

  private enum Origin {
    NONE,
    CONSTANT,
    INPUT
  }

  private final Case study;
  private final Graph graph;
  private final Map<String, Origin> origins = new HashMap<>();

  private Masks(Case study) {
    this.study = study;
    graph = study.graph();
  }

  static List<Mask> in(Case study) {
    var masks = new Masks(study);
    return study.graph().nodes().stream()
        .filter(node -> Ops.isSoftmax(node) || node.op().equals("exp"))
        .flatMap(softmax -> masks.before(softmax).stream())
        .toList();
  }

  private Optional<Mask> before(Node softmax) {
    var path = new ArrayList<String>();
    Optional<String> next = Optional.of(softmax.inputs().getFirst());
    while (next.isPresent() && graph.computes(next.get()) && origin(next.get()) != Origin.NONE) {
      path.addFirst(next.get());
      Node node = graph.producer(next.get());
      if (APPLIES.matcher(node.op()).matches()) {
        var carriers = new HashSet<String>();
        collect(path.getLast(), carriers);
        return Optional.of(
            new Mask(next.get(), origin(next.get()) == Origin.INPUT, path, carriers));
      }
      next =
          node.inputs().stream()
              .filter(input -> graph.computes(input) && origin(input) != Origin.NONE)
              .findFirst();
    }
    return Optional.empty();
  }

  private void collect(String name, Set<String> carriers) {
    if (graph.computes(name) && origin(name) != Origin.NONE && carriers.add(name)) {
      graph.producer(name).inputs().forEach(input -> collect(input, carriers));
    }
  }

  private Origin origin(String name) {
    Origin known = origins.get(name);
    if (known == null) {
      known = study.network().type(name).dtype().isFloat() ? findOrigin(name) : Origin.NONE;
      origins.put(name, known);
    }
    return known;
  }

  private Origin findOrigin(String name) {
    if (!graph.computes(name)) {
      return valuesOf(name).anyMatch(Masks::isHuge) ? Origin.CONSTANT : Origin.NONE;
    }
    Node node = graph.producer(name);
    Range range = study.range(name);
    if (node.kind() == Node.Kind.INPUT) {
      return range.low() <= -1000 ? Origin.INPUT : Origin.NONE;
    }
    if (!Ops.moves(node)
        && Stream.of(APPLIES, CARRIES, FILLS).noneMatch(ops -> ops.matcher(node.op()).matches())) {
      return Origin.NONE;
    }
    boolean scalar =
        !Ops.moves(node)
            && node.call()
                .args()
                .valueStream()
                .anyMatch(
                    argument ->
                        argument.has("float")
                            || (argument.isNumber() && isHuge(argument.asDouble())));
    Origin inherited =
        node.inputs().stream().map(this::origin).max(Comparator.naturalOrder()).orElse(Origin.NONE);
    return scalar && inherited == Origin.NONE ? Origin.CONSTANT : inherited;
  }

  /** A constant's floats; or, where only its codes are known, what those stand for. */
  private DoubleStream valuesOf(String name) {
    Network network = study.network();
    if (!(network.constants().get(name) instanceof Constant.Derived derived)
        || derived.original() != null) {
      return Arrays.stream(network.floats(name).read().toArray());
    }
    JsonNode args = derived.node().call().args();
    return derived.node().op().equals("dequantize_per_tensor") && args.path(1).isNumber()
        ? valuesOf(derived.node().inputs().getFirst())
            .map(code -> (code - args.get(2).asDouble()) * args.get(1).asDouble())
        : DoubleStream.empty();
  }

  /** A positive one is subtracted, or multiplies a negative mask. */
  private static boolean isHuge(double value) {
    return value <= -100 || value >= 1000;
  }
}
