package dev.layerscope.graph;

import static java.util.Objects.requireNonNull;

import dev.layerscope.io.Json;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the graph alone says about its values: their channels, and whose encoding they bear. */
public final class Structure {

  private final Graph graph;
  private final Map<String, Integer> channelAxes = new HashMap<>();
  private final Map<String, String> encodingOwners = new HashMap<>();
  private final Map<String, List<String>> sharers = new HashMap<>();

  public Structure(Network network) {
    graph = network.graph();
    for (Node node : graph.nodes()) {
      for (Value value : node.outputs()) {
        channelAxes.put(value.name(), findChannelAxis(node, value.type()));
        if (network.encoding(value).isPresent()) {
          String source = node.moves() ? node.inputs().getFirst() : null;
          boolean moved =
              source != null
                  && graph.computes(source)
                  && network.encoding(graph.value(source)).equals(network.encoding(value));
          String owner = moved ? requireNonNull(encodingOwners.get(source)) : value.name();
          encodingOwners.put(value.name(), owner);
          sharers.computeIfAbsent(owner, _ -> new ArrayList<>()).add(value.name());
        }
      }
    }
  }

  /** The axis of a value's channels, or -1. */
  public int channelAxis(String value) {
    return channelAxes.getOrDefault(value, -1);
  }

  /** The value that was rounded: this one, or an earlier one whose codes it only rearranges. */
  public Optional<String> encodingOwner(String value) {
    return Optional.ofNullable(encodingOwners.get(value));
  }

  /** The value's {@link #encodingOwner}, or the value itself if it has no encoding. */
  public String ownerOrSelf(String value) {
    return encodingOwners.getOrDefault(value, value);
  }

  /** An owner, and the values that rearrange its codes, in graph order. */
  public List<String> sharers(String owner) {
    return sharers.getOrDefault(owner, List.of(owner));
  }

  /** The float outputs and, for each integer output, the floats that it is computed from. */
  public List<String> judged() {
    return graph.outputs().stream()
        .filter(graph::computes)
        .flatMap(
            name -> graph.value(name).isFloat() ? Stream.of(name) : floatsBefore(name).stream())
        .distinct()
        .toList();
  }

  /** Whether a value is a row of two or more scores, or rows of them, from a last linear layer. */
  public boolean looksLikeLogits(Value value) {
    int rank = value.type().rank();
    if (!value.isFloat() || rank < 1 || rank > 3 || value.type().shape().getLast() < 2) {
      return false;
    }
    Node node = graph.producer(value.name());
    while (node.moves() || node.is(OpKind.SOFTMAX) || addsConstant(node)) {
      Optional<String> source = node.inputs().stream().filter(graph::computes).findFirst();
      if (source.isEmpty()) {
        return false;
      }
      node = graph.producer(source.get());
    }
    boolean hasWeights = !node.inputs().stream().allMatch(graph::computes);
    boolean scores =
        node.isLinear()
            || node.is(OpKind.MATRIX_PRODUCT)
            || (node.is(OpKind.CONVOLUTION) && rank == 2);
    return hasWeights && scores && channelAxis(value.name()) == (rank == 1 ? -1 : rank - 1);
  }

  private boolean addsConstant(Node node) {
    return node.is(OpKind.ADD) && !node.inputs().stream().allMatch(graph::computes);
  }

  /** The nearest float values that an integer output is computed from. */
  public List<String> floatsBefore(String output) {
    var floats = new ArrayList<String>();
    var seen = new HashSet<String>();
    var pending = new ArrayDeque<>(List.of(output));
    while (!pending.isEmpty()) {
      String name = pending.remove();
      if (graph.computes(name) && seen.add(name)) {
        if (!graph.value(name).isFloat()) {
          pending.addAll(graph.producer(name).inputs());
        } else if (!name.equals(output)) {
          floats.add(name);
        }
      }
    }
    return floats;
  }

  /** Channels are set by convolutions and products, and followed through the nodes after them. */
  private int findChannelAxis(Node node, TensorType type) {
    int last = type.rank() - 1;
    if (type.rank() < 2 || node.is(OpKind.LINEAR, OpKind.MATRIX_PRODUCT, OpKind.EMBEDDING)) {
      return type.rank() < 2 ? -1 : last;
    }
    if (node.is(OpKind.CHANNELS_FIRST)) {
      return 1;
    }
    for (String input : node.inputs()) {
      int axis = channelAxis(input);
      int followed = axis < 0 ? -1 : follow(node, graph.value(input).type(), axis, type);
      if (followed >= 0) {
        return followed;
      }
    }
    return node.kind() == Node.Kind.INPUT && type.rank() > 3 ? 1 : last;
  }

  private static int follow(Node node, TensorType from, int axis, TensorType to) {
    if (node.is(OpKind.PERMUTE) && node.call().args().path(1).isArray()) {
      return Json.list(node.call().args().get(1), dim -> Math.floorMod(dim.asInt(), from.rank()))
          .indexOf(axis);
    }
    if (node.is(OpKind.RESHAPE)) {
      long size = from.shape().get(axis);
      return IntStream.range(0, to.rank())
          .filter(a -> to.shape().get(a) == size && stride(to, a) == stride(from, axis))
          .findFirst()
          .orElse(-1);
    }
    return from.rank() == to.rank() && to.shape().get(axis) > 1 ? axis : -1;
  }

  private static long stride(TensorType type, int axis) {
    return TensorType.sizeOf(type.shape().subList(axis + 1, type.rank()));
  }
}
