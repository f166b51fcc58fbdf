package dev.layerscope.graph;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.layerscope.api.LayerInfo;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How a program is divided between the NPU and the CPU.
 *
 * @param partitions how many pieces of it are delegated
 * @param onCpu the nodes that are not, by operator and reason
 */
public record Partitioning(long partitions, List<CpuOperator> onCpu) {
  /** The nodes of one operator that are on the CPU for one reason, and where the first one is. */
  public record CpuOperator(
      String op, String reason, List<String> nodes, String module, String source) {}

  public static Partitioning of(Network network) {
    SampleSteps steps = network.graph().steps();
    Map<List<String>, List<LayerInfo>> alike =
        LayerInfos.of(network).stream()
            .filter(layer -> layer.name().equals(layer.node()) && layer.where().equals("cpu"))
            .filter(layer -> steps.isFirstOfItsMethod((int) layer.step()))
            .collect(
                groupingBy(
                    layer -> List.of(layer.op(), network.placement().whyOnCpu(layer.node())),
                    LinkedHashMap::new,
                    toList()));
    return new Partitioning(
        network.partitionCount(),
        alike.entrySet().stream()
            .map(
                same ->
                    new CpuOperator(
                        same.getKey().getFirst(),
                        same.getKey().getLast(),
                        same.getValue().stream().map(LayerInfo::node).toList(),
                        same.getValue().getFirst().module(),
                        same.getValue().getFirst().source()))
            .toList());
  }
}
