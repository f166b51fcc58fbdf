package dev.layerscope.view;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Footprint;
import dev.layerscope.graph.LackedOperator;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** A program's partitions, and between them each operator on the CPU with the reason why. */
public final class PartitionFrame {
  private PartitionFrame() {}

  public static Table of(String title, Network network, Recipe recipe, Target target) {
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
    boolean lpai = target.backend() == Backend.LPAI;
    var lacked = new HashMap<String, LackedOperator>();
    for (LackedOperator one : LackedOperator.in(network, recipe, target)) {
      one.nodes().forEach(own -> lacked.put(own.name(), one));
    }
    Function<LayerInfo, Optional<LackedOperator>> lackedAt =
        layer -> Optional.ofNullable(lacked.get(layer.node()));
    Function<LayerInfo, String> reason =
        layer ->
            layer.partition().isPresent()
                ? ""
                : lackedAt
                    .apply(layer)
                    .map(one -> one.op() + ": " + one.why())
                    .orElseGet(() -> network.placement().whyOnCpu(layer.node()));
    List<Optional<Footprint>> footprints =
        rows.stream().map(row -> footprint(network, row)).toList();
    Table table =
        new TextTable(
                "Partitions of " + title + (lpai ? ". " + Footprint.of(network).describe() : ""))
            .addColumns(
                ofFirst.apply("where", Fields::where),
                LongColumn.create("nodes", rows.stream().mapToLong(List::size)),
                ofFirst.apply("first node", node),
                ofFirst.apply("reason", reason),
                StringColumn.create("ops", rows.stream().map(PartitionFrame::ops)),
                ofFirst.apply("module", LayerInfo::module),
                ofFirst.apply("source", LayerInfo::source),
                StringColumn.create("last node", rows.stream().map(List::getLast).map(node)),
                bytes("weight bytes", footprints, Footprint::weightBytes),
                bytes("peak activation bytes", footprints, Footprint::peakActivationBytes));
    if (lpai) {
      table.addColumns(
          ofFirst.apply(
              "rewrite",
              layer -> lackedAt.apply(layer).flatMap(LackedOperator::rewrite).orElse("")));
    }
    return steps.methods().size() > 1
        ? table.insertColumn(0, ofFirst.apply("method", LayerInfo::method))
        : table;
  }

  /** That of a partition's row. The rows of the CPU have none. */
  private static Optional<Footprint> footprint(Network network, List<LayerInfo> row) {
    if (row.getFirst().partition().isEmpty()) {
      return Optional.empty();
    }
    List<Node> nodes =
        row.stream().flatMap(layer -> network.graph().node(layer.node()).stream()).toList();
    return Optional.of(Footprint.of(network, nodes));
  }

  private static LongColumn bytes(
      String name, List<Optional<Footprint>> footprints, ToLongFunction<Footprint> figure) {
    LongColumn column = LongColumn.create(name);
    for (Optional<Footprint> footprint : footprints) {
      footprint.ifPresentOrElse(
          own -> column.append(figure.applyAsLong(own)), column::appendMissing);
    }
    return column;
  }

  private static String ops(List<LayerInfo> layers) {
    return Numbers.some(layers.stream().map(LayerInfo::op).distinct().toList());
  }
}
