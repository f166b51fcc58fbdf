package dev.layerscope.compare;

import dev.layerscope.api.LayerInfo;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Steps;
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
    Steps steps = network.graph().steps();
    return new LayerInfo(
        node.layerName(value),
        steps.methodOf(node.name()),
        steps.count() == 1 ? 0 : Steps.indexOf(node.name()),
        partition.stream().map(steps::own).findAny(),
        node.name(),
        value.index(),
        node.op(),
        node.origin().module(),
        node.origin().source(),
        node.origin().code(),
        node.origin().atenNode(),
        node.isGiven() ? node.op() : partition.isPresent() ? "npu" : "cpu",
        value.type().dtype(),
        value.type().shape(),
        network.encoding(value));
  }
}
