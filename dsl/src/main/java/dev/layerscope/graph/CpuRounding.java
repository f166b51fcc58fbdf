package dev.layerscope.graph;

import dev.layerscope.tensor.Encoding;
import java.util.HashMap;

/**
 * Takes out the roundings that a program does not make. Lowering drops the quantize after a node on
 * the CPU and after an input, so such a value is rounded only as it enters a partition.
 */
public final class CpuRounding {
  private CpuRounding() {}

  public static Network removedFrom(Network network) {
    Graph graph = network.graph();
    var values = new HashMap<>(network.encodings().values());
    var requantized = new HashMap<>(network.encodings().requantized());
    var dropped = new HashMap<String, Encoding>();
    for (Value value : graph.values().toList()) {
      String name = value.name();
      Node node = graph.producer(name);
      Encoding encoding = network.encoding(value).orElse(null);
      boolean outside =
          node.kind() == Node.Kind.INPUT
              || (node.kind() == Node.Kind.OPERATOR && network.partition(node).isEmpty());
      boolean usedAsFloat =
          network.returned().contains(name)
              || graph.users(name).stream().anyMatch(user -> !rounds(network, user));
      if (encoding != null && outside && usedAsFloat && network.codedAs(name).isEmpty()) {
        dropped.put(name, values.remove(name));
        for (Operand operand : graph.operands(name)) {
          if (network.partitions().containsKey(operand.node())) {
            requantized.putIfAbsent(operand, encoding);
          }
        }
      }
    }
    return network.with(
        new Encodings(values, requantized, network.encodings().halfPrecision(), dropped));
  }

  private static boolean rounds(Network network, Node user) {
    return network.partition(user).isPresent() || user.kind() == Node.Kind.BOUNDARY;
  }
}
