package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.finding.FindingData;
import dev.layerscope.report.Document;
import dev.layerscope.report.Ranking;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import dev.layerscope.view.chart.Grade;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** All that the views show of two reports, A and B. */
public final class PairDocument {
  private static final int LARGEST = 8;

  private final Document first;
  private final Document second;
  private final List<Row> rows = new ArrayList<>();

  private record Row(Layer first, Layer second) {
    /** By how much B's own error is better. */
    double gain() {
      double before = Grade.own(first).cell();
      double after = Grade.own(second).cell();
      return before == after ? 0 : after - before;
    }
  }

  record Titled(String title, Document document) {
    public List<String> verdict() {
      List<String> causes =
          document.findings().stream().map(FindingData::cause).distinct().toList();
      return List.of(
          document.verdict(),
          causes.isEmpty()
              ? (document.goal().metric().isPresent() ? "The score is " : "The worst output is ")
                  + document.formatAccuracy(document.results().figure())
                  + "."
              : "Found: " + String.join(", ", causes) + ".");
    }
  }

  private PairDocument(Document first, Document second) {
    this.first = first;
    this.second = second;
    Map<List<Object>, Layer> others = byOrigin(second);
    for (Map.Entry<List<Object>, Layer> entry : byOrigin(first).entrySet()) {
      Layer other = others.get(entry.getKey());
      if (other != null) {
        rows.add(new Row(entry.getValue(), other));
      }
    }
  }

  public static PairDocument of(Document first, Document second) {
    first.requireCompared("a pair of reports");
    second.requireCompared("a pair of reports");
    var pair = new PairDocument(first, second);
    if (pair.rows.isEmpty()) {
      throw new LayerscopeException(
          "Cannot put %s beside %s: they have no layer in common. Give two reports on one model."
              .formatted(first.model(), second.model()));
    }
    return pair;
  }

  /** Keys each layer by its exported node, since names shift when a recipe adds a layer. */
  private static Map<List<Object>, Layer> byOrigin(Document document) {
    var seen = new HashMap<List<Object>, Integer>();
    var layers = new LinkedHashMap<List<Object>, Layer>();
    for (Layer layer : document.layers()) {
      LayerInfo info = layer.info();
      List<Object> origin =
          List.of(info.step(), info.atenNode(), info.op(), info.output(), info.shape());
      layers.put(List.of(origin, seen.merge(origin, 1, Integer::sum)), layer);
    }
    return layers;
  }

  public List<Titled> sides() {
    return List.of(
        new Titled("A: " + Frames.name(first), first),
        new Titled("B: " + Frames.name(second), second));
  }

  public List<String> differences() {
    return first.provenance().differences(second.provenance());
  }

  public List<String> facts() {
    return List.of(
        "They have %s in common, of %s in A and %s in B."
            .formatted(
                Numbers.count(rows.size(), "layer"),
                first.results().layers().size(),
                second.results().layers().size()),
        differences().isEmpty()
            ? "Their inputs, seeds and versions are the same."
            : "They differ in: " + String.join("; ", differences()) + ".");
  }

  public Table table() {
    return table("A is " + Frames.name(first) + "; B is " + Frames.name(second), rows);
  }

  /** Ranks the changes by the noise that they add or take away, since only low SQNRs matter. */
  public Table largestChanges() {
    Comparator<Row> largestFirst =
        Comparator.comparingDouble(row -> -Math.abs(noise(row.first()) - noise(row.second())));
    return table(
        "Layers whose own error changed most",
        rows.stream().sorted(largestFirst).limit(LARGEST).toList());
  }

  private static double noise(Layer layer) {
    double sqnr = Ranking.ownError(layer).orElse(Double.POSITIVE_INFINITY);
    return Math.pow(10, -Math.max(-300, sqnr) / 10);
  }

  private Table table(String name, List<Row> rows) {
    BiFunction<String, Function<Row, Grade>, DoubleColumn> column =
        (heading, grade) ->
            Frames.numbers(
                heading, Field.Format.DECIBELS, rows.stream().map(grade).mapToDouble(Grade::cell));
    return new TextTable(name)
        .addColumns(
            StringColumn.create("layer", rows.stream().map(row -> row.first().name())),
            StringColumn.create("module", rows.stream().map(row -> row.first().info().module())),
            column.apply("A own dB", row -> Grade.own(row.first())),
            column.apply("B own dB", row -> Grade.own(row.second())),
            Frames.numbers("gain", Field.Format.DECIBELS, rows.stream().mapToDouble(Row::gain)),
            column.apply("A SQNR", row -> Grade.cumulative(first, row.first())),
            column.apply("B SQNR", row -> Grade.cumulative(second, row.second())));
  }

  public Figure plot() {
    return new PairPlot(
            first, Lists.transform(rows, Row::first), second, Lists.transform(rows, Row::second))
        .figure();
  }

  public String text() {
    var lines = new ArrayList<String>();
    for (Titled side : sides()) {
      lines.add(side.title());
      side.verdict().forEach(line -> lines.add("  " + line));
    }
    lines.addAll(facts());
    lines.addAll(List.of("", largestChanges().name() + ":"));
    lines.addAll(TextTable.lines(largestChanges(), Integer.MAX_VALUE));
    return Terminal.join(lines);
  }
}
