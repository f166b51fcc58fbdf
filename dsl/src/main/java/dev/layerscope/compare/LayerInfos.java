package dev.layerscope.compare;

import dev.layerscope.api.LayerInfo;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import java.util.List;
import java.util.OptionalInt;

/** What a network's layers are, before anything has been measured. */
public final class LayerInfos {
  private LayerInfos() {}

  /** One for each value, in graph order. */
  public static List<LayerInfo> of(Network network) {
    return network.graph().nodes().stream()
        .flatMap(node -> node.outputs().stream().map(value -> of(network, node, value)))
        .toList();
  }

  static LayerInfo of(Network network, Node node, Value value) {
    OptionalInt partition = network.partition(node);
    return new LayerInfo(
        node.layerName(value),
        network.graph().method(),
        0,
        partition,
        node.name(),
        value.index(),
        node.op(),
        node.origin().module(),
        node.origin().source(),
        node.origin().code(),
        node.origin().atenNode(),
        node.kind() == Node.Kind.INPUT ? "input" : partition.isPresent() ? "npu" : "cpu",
        value.type().dtype(),
        value.type().shape(),
        network.encoding(value));
  }
}
