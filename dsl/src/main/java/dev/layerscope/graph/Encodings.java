package dev.layerscope.graph;

import com.google.common.collect.Maps;
import dev.layerscope.tensor.Encoding;
import java.util.Map;

/**
 * Where Q rounds. Kept apart from the graph, so that other encodings can be tried on it.
 *
 * @param values the encoding of each quantized value
 * @param requantized operands that are rounded again, to the encoding that their node wants
 * @param halfPrecision whether delegated nodes compute in fp16
 * @param dropped the encodings that the converted model has, and that lowering dropped
 */
public record Encodings(
    Map<String, Encoding> values,
    Map<Operand, Encoding> requantized,
    boolean halfPrecision,
    Map<String, Encoding> dropped) {
  public Encodings(
      Map<String, Encoding> values, Map<Operand, Encoding> requantized, boolean halfPrecision) {
    this(values, requantized, halfPrecision, Map.of());
  }

  /** Those of the values and the nodes that {@code graph} has. */
  Encodings of(Graph graph) {
    return new Encodings(
        Map.copyOf(Maps.filterKeys(values, graph::computes)),
        Map.copyOf(Maps.filterKeys(requantized, operand -> graph.node(operand.node()).isPresent())),
        halfPrecision,
        Map.copyOf(Maps.filterKeys(dropped, graph::computes)));
  }
}
