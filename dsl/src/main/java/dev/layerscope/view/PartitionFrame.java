package dev.layerscope.view;

import dev.layerscope.api.LayerInfo;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** A program's partitions, and between them each operator on the CPU with the reason why. */
public final class PartitionFrame {
  private PartitionFrame() {}

  public static Table of(String title, Network network) {
    SampleSteps steps = network.graph().steps();
    var groups = new LinkedHashMap<String, List<LayerInfo>>();
    for (LayerInfo layer : LayerInfos.of(network)) {
      if (layer.name().equals(layer.node())
          && layer.where().matches("npu|cpu")
          && steps.isFirstOfItsMethod((int) layer.step())) {
        String group =
            layer.partition().isPresent()
                ? layer.method() + " " + Fields.where(layer)
                : layer.node();
        groups.computeIfAbsent(group, _ -> new ArrayList<>()).add(layer);
      }
    }
    List<List<LayerInfo>> rows = List.copyOf(groups.values());
    BiFunction<String, Function<LayerInfo, String>, StringColumn> ofFirst =
        (name, cell) -> StringColumn.create(name, rows.stream().map(List::getFirst).map(cell));
    Function<LayerInfo, String> node = layer -> SampleSteps.plain(layer.node());
    Function<LayerInfo, String> reason =
        layer -> layer.partition().isPresent() ? "" : network.placement().whyOnCpu(layer.node());
    Table table =
        new TextTable("Partitions of " + title)
            .addColumns(
                ofFirst.apply("where", Fields::where),
                LongColumn.create("nodes", rows.stream().mapToLong(List::size)),
                ofFirst.apply("first node", node),
                ofFirst.apply("reason", reason),
                StringColumn.create("ops", rows.stream().map(PartitionFrame::ops)),
                ofFirst.apply("module", LayerInfo::module),
                ofFirst.apply("source", LayerInfo::source),
                StringColumn.create("last node", rows.stream().map(List::getLast).map(node)));
    return steps.methods().size() > 1
        ? table.insertColumn(0, ofFirst.apply("method", LayerInfo::method))
        : table;
  }

  private static String ops(List<LayerInfo> layers) {
    return Numbers.some(layers.stream().map(LayerInfo::op).distinct().toList());
  }
}
