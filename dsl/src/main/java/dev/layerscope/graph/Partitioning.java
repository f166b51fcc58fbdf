package dev.layerscope.graph;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Target;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;

/**
 * How a program is divided between the NPU and the CPU.
 *
 * @param partitions how many pieces of it are delegated
 * @param onCpu the nodes that are not, by operator and reason
 * @param footprint for LPAI, the memory that it needs and its crossings to the CPU
 */
public record Partitioning(
    long partitions, List<CpuOperator> onCpu, Optional<Footprint> footprint) {
  /** The nodes of one operator that are on the CPU for one reason, and where the first one is. */
  public record CpuOperator(
      String op, String reason, List<String> nodes, String module, String source) {}

  public static Partitioning of(Network network, Target target) {
    var groups = new LinkedHashMap<List<String>, List<LayerInfo>>();
    for (LayerInfo layer : LayerInfos.of(network)) {
      if (layer.name().equals(layer.node())
          && layer.where().equals("cpu")
          && network.graph().steps().isFirstOfItsMethod((int) layer.step())) {
        List<String> opAndReason = List.of(layer.op(), network.placement().whyOnCpu(layer.node()));
        groups.computeIfAbsent(opAndReason, _ -> new ArrayList<>()).add(layer);
      }
    }
    List<CpuOperator> onCpu =
        groups.values().stream().map(group -> describe(network, group)).toList();
    return new Partitioning(
        network.partitionCount(),
        onCpu,
        Optional.of(network).filter(_ -> target.backend() == Backend.LPAI).map(Footprint::of));
  }

  private static CpuOperator describe(Network network, List<LayerInfo> group) {
    LayerInfo first = group.getFirst();
    String reason = network.placement().whyOnCpu(first.node());
    List<String> nodes = group.stream().map(LayerInfo::node).toList();
    return new CpuOperator(first.op(), reason, nodes, first.module(), first.source());
  }
}
