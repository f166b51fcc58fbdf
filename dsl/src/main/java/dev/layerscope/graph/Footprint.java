package dev.layerscope.graph;

import dev.layerscope.text.Numbers;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What a program, or one partition of it, asks of the NPU's memory and of the CPU.
 *
 * @param weightBytes the codes of the weights and biases that it reads
 * @param peakActivationBytes the most that is live at once, if its operators run in graph order
 * @param crossings how often one inference passes from the NPU to the CPU, its end included
 */
public record Footprint(long weightBytes, long peakActivationBytes, long crossings) {
  /** Of the whole program. Its methods share their weights, and one of them runs at a time. */
  public static Footprint of(Network network) {
    SampleSteps steps = network.graph().steps();
    Map<String, Map<Integer, List<Node>>> byMethod =
        network.graph().nodes().stream()
            .filter(node -> network.partition(node).isPresent())
            .filter(node -> steps.isFirstOfItsMethod(SampleSteps.indexOf(node.name())))
            .collect(
                Collectors.groupingBy(
                    node -> steps.methodOf(node.name()),
                    Collectors.groupingBy(node -> network.partition(node).orElseThrow())));
    long weights = 0;
    long peak = 0;
    long crossings = 0;
    for (Map<Integer, List<Node>> partitions : byMethod.values()) {
      List<Footprint> each = partitions.values().stream().map(nodes -> of(network, nodes)).toList();
      weights = Math.max(weights, each.stream().mapToLong(Footprint::weightBytes).sum());
      peak =
          Math.max(peak, each.stream().mapToLong(Footprint::peakActivationBytes).max().orElse(0));
      crossings = Math.max(crossings, each.size());
    }
    return new Footprint(weights, peak, crossings);
  }

  /** Of one partition, whose nodes are in graph order. */
  public static Footprint of(Network network, List<Node> partition) {
    long weights =
        partition.stream()
            .flatMap(node -> node.inputs().stream())
            .filter(network.constants()::containsKey)
            .distinct()
            .mapToLong(name -> constantBytes(network, name))
            .sum();
    return new Footprint(weights, peak(network, partition), 1);
  }

  private static long constantBytes(Network network, String name) {
    TensorType type = network.type(name);
    return Grid.of(network, name)
        .map(grid -> Math.ceilDiv(type.size() * Math.min(grid.bits(), Integer.SIZE), Byte.SIZE))
        .orElse(
            network.encodings().halfPrecision() && type.dtype().isFloat()
                ? 2 * type.size()
                : type.bytes());
  }

  /**
   * A value is live from its node to its last reader. The partition's inputs are live from its
   * start, and its outputs to its end. A quantize or a dequantize at its edge is no copy.
   */
  private static long peak(Network network, List<Node> partition) {
    Graph graph = network.graph();
    var members = new HashSet<>(partition.stream().map(Node::name).toList());
    var stored = new HashMap<String, String>();
    var bytes = new HashMap<String, Long>();
    var first = new LinkedHashMap<String, Integer>();
    var last = new HashMap<String, Integer>();
    for (int position = 0; position < partition.size(); position++) {
      Node node = partition.get(position);
      for (String read : node.inputs().stream().filter(graph::computes).toList()) {
        String tensor = stored.getOrDefault(read, read);
        first.putIfAbsent(tensor, 0);
        bytes.putIfAbsent(tensor, network.bytes(node, graph.value(read)));
        last.merge(tensor, position, Math::max);
      }
      for (Value value : node.outputs()) {
        String name = value.name();
        String source = node.inputs().isEmpty() ? name : node.inputs().getFirst();
        String tensor =
            node.kind() == Node.Kind.BOUNDARY ? stored.getOrDefault(source, source) : name;
        stored.put(name, tensor);
        first.putIfAbsent(tensor, position);
        bytes.put(tensor, network.bytes(node, value));
        boolean leaves =
            network.returned().contains(name)
                || graph.users(name).stream().anyMatch(user -> !members.contains(user.name()));
        last.merge(tensor, leaves ? partition.size() - 1 : position, Math::max);
      }
    }
    long[] change = new long[partition.size() + 1];
    first.forEach(
        (tensor, position) -> {
          change[position] += bytes.getOrDefault(tensor, 0L);
          change[last.getOrDefault(tensor, position) + 1] -= bytes.getOrDefault(tensor, 0L);
        });
    Arrays.parallelPrefix(change, Long::sum);
    return Arrays.stream(change).max().orElse(0);
  }

  /** In words, for a program on LPAI. */
  public String describe() {
    if (crossings == 0) {
      return "Nothing runs on LPAI.";
    }
    String returns =
        crossings == 1
            ? "Each inference has 1 crossing to the CPU, at its end."
            : "Each inference has %s crossings to the CPU: 1 at its end, and %s before it. Each wakes the main processor."
                .formatted(crossings, crossings - 1);
    return "On LPAI, the weights take %s, and the live activations at most %s. %s"
        .formatted(
            Numbers.count(weightBytes, "byte"),
            Numbers.count(peakActivationBytes, "byte"),
            returns);
  }
}
