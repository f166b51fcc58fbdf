package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Range;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.compare.stats.Bins;
import dev.layerscope.compare.stats.ErrorByValue;
import dev.layerscope.compare.stats.Histograms;
import dev.layerscope.compare.stats.SqnrSeries;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.report.Pair;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.GradePanel;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.node.ObjectNode;

/**
 * One layer in up to four panels: its values, one side against another, its channels, and its
 * weights or samples.
 */
public final class LayerPlot {
  // On a logarithmic axis, an empty bin is drawn just below the picture.
  private static final double EMPTY = 0.4;

  private final Document document;
  private final Layer layer;
  private final Chart chart;
  private final int rows;
  private final List<String> printed = new ArrayList<>();
  private int panels;

  private LayerPlot(Document document, Layer layer, String title, int panels) {
    this.document = document;
    this.layer = layer;
    rows = Math.ceilDiv(panels, 2);
    chart = new Chart(title, 130 + 270 * rows);
    printed.add(title);
  }

  public static Figure of(Document document, int position, int sample, LayerHistograms counted) {
    Layer layer = document.layers().get(position);
    LayerDetail detail = document.details().get(position);
    String inSample = document.results().samples() > 1 ? " in sample " + sample : "";
    var parts = new ArrayList<Consumer<LayerPlot>>();
    parts.add(
        plot -> plot.histograms("Values" + inSample, counted.values(), layer.info().encoding()));
    parts.add(plot -> plot.errorByValue(counted.departure(), inSample));
    if (counted.exportedWeights().isPresent()) {
      Histograms exported = counted.exportedWeights().get();
      parts.add(plot -> plot.histograms("Weights before equalize()", exported, Optional.empty()));
    } else if (detail.channels().size() > 1) {
      parts.add(plot -> plot.errorBy("channel", detail.channels()));
    }
    counted
        .weights()
        .ifPresent(
            weights -> parts.add(plot -> plot.histograms("Weights", weights, Optional.empty())));
    if (parts.size() < 4 && detail.samples().size() > 1) {
      parts.add(plot -> plot.errorBy("sample", detail.samples()));
    }
    String title =
        LayerCard.title(layer.info()) + ", on " + document.results().ranOn().description();
    var plot = new LayerPlot(document, layer, title, parts.size());
    parts.forEach(part -> part.accept(plot));
    return plot.chart.figure(String.join("\n", plot.printed));
  }

  private Chart.Panel panel(String heading, String across, String up) {
    Range width = panels % 2 == 0 ? new Range(0, 0.44) : new Range(0.56, 1);
    Range height = rows == 1 ? new Range(0, 1) : panels < 2 ? new Range(0.6, 1) : new Range(0, 0.4);
    panels++;
    Chart.Panel panel = chart.panel(width, height, across, up);
    panel.heading(heading);
    return panel;
  }

  private void histograms(String heading, Histograms histograms, Optional<Encoding> encoding) {
    Chart.Panel panel = panel(heading, "value", "count");
    Bins bins = histograms.bins();
    Stream<Long> allCounts = histograms.counts().values().stream().flatMap(List::stream);
    double top = 2.0 * Math.max(5, allCounts.mapToLong(Long::longValue).max().orElse(1));
    panel.up.put("type", "log").put("dtick", 1);
    panel.up.set("range", Json.tree(List.of(Math.log10(1.5 * EMPTY), Math.log10(top))));
    double low = bins.edge(0);
    double high = bins.edge(bins.count());
    double[] limits =
        encoding
            .map(
                known ->
                    new double[] {
                      known.value((double) known.min()), known.value((double) known.max())
                    })
            .orElse(new double[0]);
    double[] ends =
        DoubleStream.concat(DoubleStream.of(low, high), DoubleStream.of(limits)).sorted().toArray();
    double margin = 0.04 * (ends[ends.length - 1] - ends[0]);
    panel.across.set("range", Json.tree(List.of(ends[0] - margin, ends[ends.length - 1] + margin)));
    var series = new ArrayList<Series>();
    histograms.counts().forEach((side, counts) -> series.add(histogram(panel, bins, side, counts)));
    for (double limit : limits) {
      panel.draw(
          "the encoding's limits",
          Chart.Pen.line(Palette.ALARM, 1.5).dashed(),
          List.of(new Chart.Dot(limit, EMPTY), new Chart.Dot(limit, top)));
    }
    String title =
        "%s, counted from %s to %s".formatted(heading, Numbers.brief(low), Numbers.brief(high));
    printed.add(Sparklines.of(title, series));
  }

  /** Draws one side's histogram, and returns its counts for the terminal. */
  private Series histogram(Chart.Panel panel, Bins bins, Side side, List<Long> counts) {
    var outline = new ArrayList<>(List.of(new Chart.Dot(bins.edge(0), EMPTY)));
    for (int bin = 0; bin < bins.count(); bin++) {
      outline.add(new Chart.Dot(bins.edge(bin), Math.max(EMPTY, counts.get(bin))));
    }
    outline.add(new Chart.Dot(bins.edge(bins.count()), EMPTY));
    ObjectNode trace = panel.draw(name(side), pen(side), outline);
    trace.withObjectProperty("line").put("shape", "hv");
    if (side == Side.FLOAT || side == Side.WEIGHTS) {
      trace.put("fill", "toself").put("fillcolor", pen(side).colour());
    }
    return new Series(
        side.letter(), Lists.transform(counts, count -> count == 0 ? Double.NaN : (double) count));
  }

  private static String name(Side side) {
    return side.letter()
        + switch (side) {
          case FLOAT -> ", float";
          case WEIGHTS -> ", quantized weights";
          case QUANTIZED -> ", quantized on the host";
          case DEVICE -> ", the device";
        };
  }

  /** The device's line is thinner than the host's, over which it is drawn, so that both show. */
  private Chart.Pen pen(Side side) {
    return switch (side) {
      case FLOAT, WEIGHTS -> Chart.Pen.line("rgba(140,140,140,0.4)", 0.5);
      case QUANTIZED ->
          document.hasDevice()
              ? Chart.Pen.line(Palette.UNDERLAY, 5)
              : Chart.Pen.line(Palette.ORANGE, 2);
      case DEVICE -> Chart.Pen.line(Palette.BLUE, 1.8);
    };
  }

  /** Plots the difference of two sides, since one against the other would look like a diagonal. */
  private void errorByValue(ErrorByValue errors, String inSample) {
    String from = errors.from().letter();
    String to = errors.to().letter();
    Optional<Encoding> encoding = layer.info().encoding();
    double step = encoding.map(Encoding::scale).orElse(1.0);
    String difference = to + " − " + from + (encoding.isPresent() ? ", in steps" : "");
    Chart.Panel panel = panel(to + " against " + from + inSample, from, difference);
    long mostValues = errors.cells().stream().mapToLong(ErrorByValue.Cell::count).max().orElse(0);
    var dots = new ArrayList<Chart.Dot>();
    var sizes = new ArrayList<Double>();
    for (ErrorByValue.Cell cell : errors.cells()) {
      double x = errors.across().centre(cell.x());
      double y = errors.up().centre(cell.y()) / step;
      dots.add(new Chart.Dot(x, y, List.of(Numbers.count(cell.count(), "value"))));
      sizes.add(Math.rint(3 + 6 * Math.log((double) cell.count()) / Math.log(2.0 + mostValues)));
    }
    String colour = errors.to() == Side.DEVICE ? Palette.BLUE : Palette.ORANGE;
    ObjectNode trace = panel.draw("", Chart.Pen.marks(colour, "circle", 5), dots);
    ObjectNode marker = trace.withObjectProperty("marker").put("opacity", 0.7);
    marker.set("line", Json.object("width", 0)).set("size", Json.tree(sizes));
    DoubleSummaryStatistics range = dots.stream().mapToDouble(Chart.Dot::y).summaryStatistics();
    if (!dots.isEmpty()) {
      double largest = new Range(range.getMin(), range.getMax()).magnitude();
      double reach = 1.15 * Math.max(largest, encoding.isPresent() ? 1.5 : 1e-6);
      panel.up.set("range", Json.tree(List.of(-reach, reach)));
      printed.add(
          "%s: about %s to %s"
              .formatted(difference, Numbers.brief(range.getMin()), Numbers.brief(range.getMax())));
    }
  }

  private void errorBy(String unit, SqnrSeries sqnrs) {
    String pair =
        (layer.deviations().device().isPresent() ? Pair.DEVICE : Pair.QUANTIZED).name(document);
    String heading =
        "Error by " + unit + (sqnrs.span() > 1 ? " (the worst of each " + sqnrs.span() + ")" : "");
    var marks = new ArrayList<GradePanel.Mark>();
    for (int i = 0; i < sqnrs.size(); i++) {
      int at = sqnrs.positions()[i];
      marks.add(new GradePanel.Mark(at, Grade.of(sqnrs.decibels()[i]), List.of(unit + " " + at)));
    }
    Chart.Panel panel = panel(heading, unit, pair + " SQNR in dB");
    if (sqnrs.positions()[sqnrs.size() - 1] < 10) {
      panel.across.put("dtick", 1);
    }
    Chart.Pen pen = Chart.Pen.marks(Palette.PINK, "circle", sqnrs.size() > 100 ? 4 : 7);
    GradePanel.of(panel, marks.stream().map(GradePanel.Mark::grade)).series("error", pen, marks);
    var series = new Series(pair + " dB", Lists.transform(marks, mark -> mark.grade().cell()));
    printed.add(Sparklines.of(heading, List.of(series)));
  }
}
