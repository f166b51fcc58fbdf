package dev.layerscope.whatif;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A what-if: the float graph with some tensors changed.
 *
 * @param tensors what happens to values and constants
 * @param operands operands that are rounded again
 */
public record GraphEdits(Map<String, TensorEdit> tensors, Map<Operand, Encoding> operands) {
  public static final GraphEdits FLOAT = new GraphEdits(Map.of(), Map.of());

  /** The quantized constants alone, which is W. */
  static GraphEdits weights(Network network) {
    return new GraphEdits(
        Maps.toMap(
            Sets.filter(network.constants().keySet(), network::isQuantizedConstant),
            _ -> new TensorEdit.Lowered()),
        Map.of());
  }

  /** All that the recipe does, which is Q. */
  static GraphEdits quantized(Network network) {
    var tensors = new HashMap<>(weights(network).tensors());
    for (Node node : network.graph().nodes()) {
      for (Value value : node.outputs()) {
        network
            .encoding(value)
            .ifPresent(encoding -> tensors.put(value.name(), new TensorEdit.Round(encoding)));
        if (network.isHalf(node, value.name())) {
          tensors.put(value.name(), new TensorEdit.Half());
        }
      }
    }
    return new GraphEdits(tensors, network.encodings().requantized());
  }

  public GraphEdits with(Map<String, ? extends TensorEdit> more) {
    var all = new HashMap<>(tensors);
    all.putAll(more);
    return new GraphEdits(all, operands);
  }

  /** This what-if with the named tensors in float, also where a node reads them. */
  public GraphEdits without(Set<String> names, Graph graph) {
    return new GraphEdits(
        Map.copyOf(Maps.filterKeys(tensors, name -> !names.contains(name))),
        Map.copyOf(Maps.filterKeys(operands, operand -> !names.contains(graph.source(operand)))));
  }

  /** This what-if's changes to the constants and the results of some nodes, and no others. */
  public GraphEdits at(List<Node> nodes) {
    Set<String> results =
        nodes.stream().flatMap(node -> node.outputs().stream()).map(Value::name).collect(toSet());
    Set<String> read = nodes.stream().flatMap(node -> node.inputs().stream()).collect(toSet());
    Set<String> names = nodes.stream().map(Node::name).collect(toSet());
    Predicate<String> isKept =
        name ->
            results.contains(name)
                || (tensors.get(name) instanceof TensorEdit.Lowered && read.contains(name));
    return new GraphEdits(
        Map.copyOf(Maps.filterKeys(tensors, isKept::test)),
        Map.copyOf(Maps.filterKeys(operands, operand -> names.contains(operand.node()))));
  }
}
