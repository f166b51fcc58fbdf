package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.stats.SqnrSeries;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.report.Pair;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.LayerAxis;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.node.ArrayNode;

/** The cumulative SQNR of each layer in each sample. */
public final class HeatMap {
  private static final int MOST_COLUMNS = 400;
  private static final int MOST_PRINTED = 12;

  private final Document document;
  private final int span;
  private final int layersPerColumn;
  private final List<List<Grade>> rows = new ArrayList<>();

  private HeatMap(Document document) {
    this.document = document;
    List<LayerDetail> details = document.details();
    span = details.stream().mapToInt(detail -> detail.samples().span()).max().orElse(1);
    layersPerColumn = Math.ceilDiv(details.size(), MOST_COLUMNS);
    for (long first = 0; first < document.results().samples(); first += span) {
      rows.add(
          new ArrayList<>(
              Collections.nCopies(
                  Math.ceilDiv(details.size(), layersPerColumn), Grade.UNMEASURED)));
    }
    for (int layer = 0; layer < details.size(); layer++) {
      SqnrSeries strip = details.get(layer).samples();
      for (int i = 0; i < strip.size(); i++) {
        List<Grade> row = rows.get(Math.min(rows.size() - 1, strip.positions()[i] / span));
        Grade grade = Grade.of(strip.decibels()[i]);
        Grade known = row.get(layer / layersPerColumn);
        if (known.kind() == Grade.Kind.UNMEASURED || grade.cell() < known.cell()) {
          row.set(layer / layersPerColumn, grade);
        }
      }
    }
  }

  public static Figure of(Document document) {
    document.requireCompared("a heat map");
    return new HeatMap(document).figure();
  }

  private Figure figure() {
    List<Layer> layers = document.layers();
    var chart = new Chart(document.title(), Math.clamp(250 + 14L * rows.size(), 400, 700));
    Chart.Panel panel = chart.panel(DepthPlot.across(document), "Sample");
    String heading =
        "Cumulative "
            + Pair.overall(document).name(document)
            + " SQNR in each sample"
            + (span * layersPerColumn == 1
                ? ""
                : "; each cell is the worst of %s and %s"
                    .formatted(
                        Numbers.count(span, "sample"), Numbers.count(layersPerColumn, "layer")));
    panel.heading(heading);
    LayerAxis.label(panel.across, Lists.transform(layers, Layer::info));
    panel.across.put("showgrid", false);
    panel
        .up
        .put("showgrid", false)
        .put("dtick", span * Math.ceilDiv(rows.size(), 16))
        .set("range", Json.tree(List.of((double) rows.size() * span - 0.5, -0.5)));
    for (Grade.Kind kind : Grade.Kind.values()) {
      if (rows.stream().flatMap(List::stream).anyMatch(grade -> grade.kind() == kind)) {
        add(panel, kind);
      }
    }
    List<Series> printed =
        IntStream.range(0, rows.size())
            .mapToObj(
                row ->
                    new Series("sample " + row * span, Lists.transform(rows.get(row), Grade::cell)))
            .toList();
    return chart.figure(
        Sparklines.of(
            heading + (rows.size() > MOST_PRINTED ? "; the worst " + MOST_PRINTED : ""),
            rows.size() <= MOST_PRINTED
                ? printed
                : printed.stream()
                    .sorted(
                        Comparator.comparingDouble(
                            row ->
                                row.values().stream()
                                    .mapToDouble(Double::doubleValue)
                                    .filter(value -> !Double.isNaN(value))
                                    .min()
                                    .orElse(Double.POSITIVE_INFINITY)))
                    .limit(MOST_PRINTED)
                    .toList()));
  }

  /** The cells of one kind. The others are gaps, through which the other kinds show. */
  private void add(Chart.Panel panel, Grade.Kind kind) {
    boolean numbers = kind == Grade.Kind.NUMBER;
    ArrayNode cells = Json.MAPPER.createArrayNode();
    for (List<Grade> row : rows) {
      ArrayNode line = cells.addArray();
      row.forEach(
          grade ->
              line.add(
                  grade.kind() != kind
                      ? null
                      : Float.valueOf(numbers ? (float) grade.decibels() : 0)));
    }
    List<Layer> layers = document.layers();
    List<String> names =
        Lists.partition(layers, layersPerColumn).stream()
            .map(part -> Chart.text(LayerCard.title(part.getFirst().info())))
            .toList();
    int top = Palette.RAMP.lastKey();
    panel.add(
        "heatmap",
        "",
        Json.object(
            "z",
            cells,
            "x0",
            (layersPerColumn - 1) / 2.0,
            "dx",
            layersPerColumn,
            "y0",
            (span - 1) / 2.0,
            "dy",
            span,
            "zmin",
            0,
            "zmax",
            top,
            "colorscale",
            Palette.RAMP.entrySet().stream()
                .map(
                    stop ->
                        List.of(
                            stop.getKey() / (double) top, numbers ? stop.getValue() : kind.colour))
                .toList(),
            "showscale",
            numbers,
            "colorbar",
            Json.object(
                "title",
                Json.object("text", "dB"),
                "len",
                0.62,
                "y",
                0,
                "yanchor",
                "bottom",
                "thickness",
                14,
                "outlinewidth",
                0),
            "text",
            rows.stream()
                .map(
                    row ->
                        IntStream.range(0, row.size())
                            .mapToObj(i -> row.get(i).kind() == kind ? names.get(i) : "")
                            .toList())
                .toList(),
            "hoverongaps",
            false,
            "hovertemplate",
            "%{text}<br>sample %{y:d}: "
                + (numbers ? "%{z:.1f} dB" : kind.label)
                + "<extra></extra>"));
    if (!numbers) {
      panel.key(kind.label, Chart.Pen.marks(kind.colour, "square", 12));
    }
  }
}
