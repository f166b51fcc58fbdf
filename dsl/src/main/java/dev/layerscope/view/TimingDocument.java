package dev.layerscope.view;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.device.Timed;
import dev.layerscope.executorch.ProfileEvent;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.LayerAxis;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/**
 * All that the views show of a profile.
 *
 * @param title the program
 * @param costs what each layer took, in graph order; then what QNN spent on no layer
 */
public record TimingDocument(
    String title, RanOn ranOn, Timed.Rounds rounds, Timed timed, List<Cost> costs) {
  private static final int COSTLIEST = 8;

  /** A layer's cycles on the NPU, or its microseconds where those are counted. The other is NaN. */
  public record Cost(
      String name, String module, String op, String where, double cycles, double microseconds) {}

  /**
   * Without a network, the layers are QNN's operators and the CPU's kernels under their own names.
   */
  public static TimingDocument of(
      String title, RanOn ranOn, Timed.Rounds rounds, Timed timed, Optional<Network> network) {
    var events = new LinkedHashMap<String, List<ProfileEvent>>();
    Map<String, LayerInfo> layers =
        Maps.uniqueIndex(network.map(LayerInfos::of).orElse(List.of()), LayerInfo::name);
    layers.keySet().forEach(name -> events.put(name, new ArrayList<>()));
    for (ProfileEvent event : timed.events()) {
      if (event.isKernel() || event.operator().isPresent()) {
        String name =
            network
                .flatMap(known -> layerOf(known, event))
                .orElse(event.operator().orElse(event.name()));
        events.computeIfAbsent(name, _ -> new ArrayList<>()).add(event);
      }
    }
    events.values().removeIf(List::isEmpty);
    var costs = new ArrayList<Cost>();
    events.forEach(
        (name, own) -> costs.add(cost(name, Optional.ofNullable(layers.get(name)), own)));
    return new TimingDocument(title, ranOn, rounds, timed, List.copyOf(costs));
  }

  private static Optional<String> layerOf(Network network, ProfileEvent event) {
    if (event.isKernel()) {
      return Optional.ofNullable(network.layout().cpuNodes().get(event.instruction()))
          .flatMap(network.graph()::node)
          .map(Node::name);
    }
    return event
        .operator()
        .map(name -> network.layout().key(event.instruction(), name))
        .map(key -> network.placement().operators().get(key))
        .map(network.graph()::layerName);
  }

  private static Cost cost(String name, Optional<LayerInfo> layer, List<ProfileEvent> events) {
    return new Cost(
        name,
        layer.map(LayerInfo::module).orElse(""),
        layer.map(LayerInfo::op).orElse(""),
        layer.map(Fields::where).orElse(events.getFirst().delegated() ? "npu" : "cpu"),
        sum(events.stream().filter(ProfileEvent::isCycles).mapToDouble(ProfileEvent::value)),
        sum(
            events.stream()
                .filter(event -> !event.isCycles())
                .mapToDouble(event -> event.value() / (event.delegated() ? 1 : 1000))));
  }

  private static double sum(DoubleStream values) {
    return values.reduce(Double::sum).orElse(Double.NaN);
  }

  private boolean isEmulated() {
    return ranOn == RanOn.HTP_EMULATOR
        || ranOn == RanOn.LPAI_SIMULATOR
        || ranOn == RanOn.LPAI_REHEARSAL;
  }

  /** The heading of the column of cycles. It marks an emulator's, also in a joined table. */
  private String cycles() {
    return isEmulated() ? "emulator cycles" : "cycles";
  }

  private String place() {
    return "on " + ranOn.description() + (isEmulated() ? ": no estimate of a device" : "");
  }

  public Table layers() {
    return layers(costs);
  }

  private Table layers(List<Cost> rows) {
    return new TextTable("Cost of each layer " + place())
        .addColumns(
            StringColumn.create("layer", rows.stream().map(Cost::name)),
            StringColumn.create("module", rows.stream().map(Cost::module)),
            StringColumn.create("op", rows.stream().map(Cost::op)),
            StringColumn.create("where", rows.stream().map(Cost::where)))
        .addColumns(costColumns(Lists.transform(rows, Optional::of)).toArray(DoubleColumn[]::new));
  }

  private List<DoubleColumn> costColumns(List<Optional<Cost>> rows) {
    double total = costs.stream().mapToDouble(Cost::cycles).filter(Double::isFinite).sum();
    Function<Function<Cost, Double>, DoubleStream> cells =
        value -> rows.stream().mapToDouble(row -> row.map(value).orElse(Double.NaN));
    return List.of(
        Frames.numbers(cycles(), Field.Format.COUNT, cells.apply(Cost::cycles)),
        Frames.numbers(
            "% of cycles", Field.Format.DECIBELS, cells.apply(cost -> 100 * cost.cycles() / total)),
        Frames.numbers(
            isEmulated() ? "host microseconds" : "microseconds",
            Field.Format.NUMBER,
            cells.apply(Cost::microseconds)));
  }

  /** A report's table of layers, with their costs ahead of their errors. */
  public Table join(Document report) {
    Map<String, Cost> byName = Maps.uniqueIndex(costs, Cost::name);
    List<Layer> layers = report.results().layers();
    Set<String> known = layers.stream().map(Layer::name).collect(toSet());
    List<Cost> own = costs.stream().filter(cost -> !cost.op().isEmpty()).toList();
    if (own.isEmpty() || !known.containsAll(Lists.transform(own, Cost::name))) {
      throw new LayerscopeException(
          "Cannot join the profile of %s to the report on %s: they have other layers. Take both from one program that was made from a model."
              .formatted(title, report.title()));
    }
    Table table = Frames.layers(report);
    int position = table.columnIndex("where") + 1;
    costColumns(Lists.transform(layers, layer -> Optional.ofNullable(byName.get(layer.name()))))
        .reversed()
        .forEach(column -> table.insertColumn(position, column));
    return table.setName(table.name() + "; costs " + place());
  }

  public Table events() {
    List<ProfileEvent> events = timed.events();
    return new TextTable("Events of one inference " + place())
        .addColumns(
            StringColumn.create(
                "event",
                events.stream().map(event -> event.name() + (event.delegated() ? "" : " (ns)"))),
            StringColumn.create(
                "from", events.stream().map(event -> event.delegated() ? "QNN" : "runtime")),
            Frames.numbers(
                "mean", Field.Format.COUNT, events.stream().mapToDouble(ProfileEvent::value)));
  }

  public Figure plot() {
    boolean counted = costs.stream().anyMatch(cost -> Double.isFinite(cost.cycles()));
    String unit = counted ? cycles() : "microseconds";
    var series =
        new Series(unit, Lists.transform(costs, counted ? Cost::cycles : Cost::microseconds));
    var chart = new Chart(title, 480);
    Chart.Panel panel = chart.panel("Graph order, " + place(), unit);
    var axis =
        LayerAxis.of(Lists.transform(costs, Cost::name), Lists.transform(costs, Cost::module));
    axis.label(panel);
    axis.shade(panel);
    var dots = new ArrayList<Chart.Dot>();
    for (int i = 0; i < costs.size(); i++) {
      double value = series.values().get(i);
      String text = Numbers.brief(value) + " " + unit;
      dots.add(new Chart.Dot(i, value, List.of(costs.get(i).name(), costs.get(i).module(), text)));
    }
    panel.draw("", Chart.Pen.marks(Palette.BLUE, "circle", 8), dots);
    return chart.figure(Sparklines.of(title + ": " + unit, List.of(series)));
  }

  public List<String> summary() {
    var lines = new ArrayList<>(List.of(title));
    String iterations = Numbers.count(rounds.iterations(), "iteration");
    lines.add(
        "%s ms an inference %s. It is the mean of %s, after %s to warm up."
            .formatted(Numbers.brief(timed.milliseconds()), place(), iterations, rounds.warmUp()));
    if (costs.stream().anyMatch(cost -> cost.cycles() == 0)) {
      lines.add(
          "A layer with 0 cycles is fused, and counted with the one after it. An input's are those of quantizing it.");
    }
    if (timed.events().stream().noneMatch(event -> event.operator().isPresent())) {
      lines.add(
          "QNN's profile names no layer in HTP's way, so the table has only what ran on the CPU. events() lists what QNN measured.");
    }
    if (!timed.heap().isEmpty()) {
      lines.add(
          "DSP heap: %s bytes before the program was loaded, %s after it was freed."
              .formatted(timed.heap().getFirst(), timed.heap().getLast()));
    }
    return lines;
  }

  public Table costliest() {
    Function<Double, Double> known = value -> Double.isNaN(value) ? 0 : value;
    Comparator<Cost> byCost =
        Comparator.comparing((Cost cost) -> known.apply(cost.cycles()))
            .thenComparing(cost -> known.apply(cost.microseconds()));
    return layers(costs.stream().sorted(byCost.reversed()).limit(COSTLIEST).toList())
        .setName("The costliest layers " + place());
  }

  public String text() {
    var lines = new ArrayList<>(summary());
    lines.addAll(List.of("", "The costliest layers:"));
    lines.addAll(TextTable.lines(costliest(), Integer.MAX_VALUE));
    return Terminal.join(lines);
  }
}
