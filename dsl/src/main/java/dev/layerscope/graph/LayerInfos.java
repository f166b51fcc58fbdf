package dev.layerscope.graph;

import dev.layerscope.api.LayerInfo;
import java.util.List;
import java.util.OptionalInt;

/** What a network's layers are, before anything has been measured. */
public final class LayerInfos {
  /** The module of an input, and of an operator that the model's own method calls. */
  public static final String ROOT = "(model)";

  private LayerInfos() {}

  /** The module's path; {@link #ROOT}; or an empty string, if the origin is not known. */
  public static String module(Node.Origin origin) {
    boolean known = !origin.source().isEmpty() || !origin.atenNode().isEmpty();
    return origin.module().isEmpty() && known ? ROOT : origin.module();
  }

  /** A copy of a layer, with the module and the source line of {@code origin}. */
  public static LayerInfo at(LayerInfo layer, Node.Origin origin) {
    return new LayerInfo(
        layer.name(),
        layer.method(),
        layer.step(),
        layer.partition(),
        layer.node(),
        layer.output(),
        layer.op(),
        module(origin),
        origin.source(),
        origin.code(),
        layer.atenNode(),
        layer.where(),
        layer.dtype(),
        layer.shape(),
        layer.encoding());
  }

  /** One for each value, in graph order. */
  public static List<LayerInfo> of(Network network) {
    return network.graph().nodes().stream()
        .flatMap(node -> node.outputs().stream().map(value -> of(network, node, value)))
        .toList();
  }

  public static LayerInfo of(Network network, Node node, Value value) {
    OptionalInt partition = network.partition(node);
    SampleSteps steps = network.graph().steps();
    return new LayerInfo(
        node.layerName(value),
        steps.methodOf(node.name()),
        steps.count() == 1 ? 0 : SampleSteps.indexOf(node.name()),
        partition.stream().map(steps::own).findAny(),
        node.name(),
        value.index(),
        node.op(),
        module(node.origin()),
        node.origin().source(),
        node.origin().code(),
        node.origin().atenNode(),
        node.isGiven() ? node.op() : partition.isPresent() ? "npu" : "cpu",
        value.type().dtype(),
        value.type().shape(),
        network.encoding(value));
  }
}
