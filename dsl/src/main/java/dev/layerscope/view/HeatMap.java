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
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import tech.tablesaw.plotly.components.Figure;

/** The cumulative SQNR of each layer in each sample. */
public final class HeatMap {
  private static final int MOST_COLUMNS = 400;
  private static final int MOST_PRINTED = 12;

  private final Document document;
  private final int samplesPerRow;
  private final int layersPerColumn;
  private final List<List<Grade>> rows = new ArrayList<>();

  private HeatMap(Document document) {
    this.document = document;
    List<LayerDetail> details = document.details();
    samplesPerRow = details.stream().mapToInt(detail -> detail.samples().span()).max().orElse(1);
    layersPerColumn = Math.ceilDiv(details.size(), MOST_COLUMNS);
    int columns = Math.ceilDiv(details.size(), layersPerColumn);
    for (long first = 0; first < document.results().samples(); first += samplesPerRow) {
      rows.add(new ArrayList<>(Collections.nCopies(columns, Grade.UNMEASURED)));
    }
    for (int layer = 0; layer < details.size(); layer++) {
      // Where the device has no tensor, the series holds the host's figures.
      boolean measured =
          Pair.overall(document).of(document.layers().get(layer).deviations()).isPresent();
      SqnrSeries samples = measured ? details.get(layer).samples() : SqnrSeries.EMPTY;
      for (int i = 0; i < samples.size(); i++) {
        List<Grade> row =
            rows.get(Math.min(rows.size() - 1, samples.positions()[i] / samplesPerRow));
        Grade grade = Grade.of(samples.decibels()[i]);
        Grade known = row.get(layer / layersPerColumn);
        if (known.kind() == Grade.Kind.UNMEASURED || grade.cell() < known.cell()) {
          row.set(layer / layersPerColumn, grade);
        }
      }
    }
  }

  public static Figure of(Document document) {
    document.requireCompared("a heat map");
    return document
        .tokens()
        .flatMap(tokens -> tokens.stream().map(own -> PositionMap.of(document, tokens, own)))
        .orElseGet(() -> new HeatMap(document).figure());
  }

  private Figure figure() {
    List<Layer> layers = document.layers();
    var chart = new Chart(document.title(), Math.clamp(250 + 14L * rows.size(), 430, 730));
    Chart.Panel panel = chart.panel(DepthAxis.title(document), "Sample");
    String heading = "Cumulative " + Pair.overall(document).name(document) + " SQNR in each sample";
    if (samplesPerRow * layersPerColumn != 1) {
      heading +=
          "; each cell is the worst of %s and %s"
              .formatted(
                  Numbers.count(samplesPerRow, "sample"), Numbers.count(layersPerColumn, "layer"));
    }
    panel.heading(heading);
    LayerAxis.of(Lists.transform(layers, Layer::info)).label(panel);
    panel.across.put("showgrid", false);
    panel.up.put("showgrid", false).put("dtick", samplesPerRow * Math.ceilDiv(rows.size(), 16));
    panel.up.set("range", Json.tree(List.of((double) rows.size() * samplesPerRow - 0.5, -0.5)));
    List<String> names =
        Lists.partition(layers, layersPerColumn).stream()
            .map(part -> Chart.text(LayerCard.title(part.getFirst().info())))
            .toList();
    GradeCells.draw(
        panel,
        rows,
        (_, column) -> names.get(column),
        "<br>sample %{y:d}",
        layersPerColumn,
        samplesPerRow);
    return chart.figure(sparklines(heading));
  }

  private String sparklines(String heading) {
    var series = new ArrayList<Series>();
    for (int i = 0; i < rows.size(); i++) {
      series.add(
          new Series("sample " + i * samplesPerRow, Lists.transform(rows.get(i), Grade::cell)));
    }
    if (series.size() <= MOST_PRINTED) {
      return Sparklines.of(heading, series);
    }
    series.sort(
        Comparator.comparingDouble(
            row -> Series.lowest(row.values()).orElse(Double.POSITIVE_INFINITY)));
    return Sparklines.of(heading + "; the worst " + MOST_PRINTED, series.subList(0, MOST_PRINTED));
  }
}
