package dev.layerscope.graph;

import java.util.List;
import java.util.stream.Stream;

/** The sum that each block of a transformer reads through a norm, and adds its result to. */
public final class ResidualStream {
  private ResidualStream() {}

  /** The stream after each addition, in graph order. */
  public static List<String> sums(Graph graph) {
    return graph.nodes().stream()
        .filter(node -> node.is(OpKind.ADD) && isRead(graph, node.result()))
        .map(Node::result)
        .toList();
  }

  /** Whether a norm reads it, and only linears read that. */
  private static boolean isRead(Graph graph, String value) {
    return readers(graph, value)
        .anyMatch(
            norm ->
                norm.op().matches("rms_norm|(native_)?layer_norm")
                    && readers(graph, norm.result()).findAny().isPresent()
                    && readers(graph, norm.result()).allMatch(Node::isLinear));
  }

  private static Stream<Node> readers(Graph graph, String value) {
    return graph.users(value).stream()
        .flatMap(node -> node.moves() ? readers(graph, node.result()) : Stream.of(node));
  }

  /** The sums, and the values that are added up in them. */
  public static List<String> withAddends(Graph graph) {
    return sums(graph).stream()
        .flatMap(sum -> Stream.concat(graph.producer(sum).inputs().stream(), Stream.of(sum)))
        .filter(graph::computes)
        .map(graph::beforeMoves)
        .distinct()
        .toList();
  }

  /** Whether there is a stream that only embeddings and linears add to, as rotate() needs it. */
  public static boolean isRotatable(Graph graph) {
    List<String> values = withAddends(graph);
    return !values.isEmpty()
        && values.stream()
            .map(graph::producer)
            .allMatch(node -> node.isLinear() || node.is(OpKind.ADD, OpKind.EMBEDDING))
        && values.stream().map(graph::producer).anyMatch(node -> node.is(OpKind.EMBEDDING));
  }
}
