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
import java.util.stream.IntStream;
import java.util.stream.LongStream;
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
    chart = new Chart(title, 100 + 270 * rows);
    printed.add(title);
  }

  public static Figure of(Document document, int position, int sample, LayerHistograms portrait) {
    Layer layer = document.layers().get(position);
    LayerDetail detail = document.details().get(position);
    String of = document.results().samples() > 1 ? " in sample " + sample : "";
    var parts = new ArrayList<Consumer<LayerPlot>>();
    parts.add(plot -> plot.histograms("Values" + of, portrait.values(), layer.info().encoding()));
    parts.add(plot -> plot.departure(portrait.departure(), of));
    if (detail.channels().size() > 1) {
      parts.add(plot -> plot.strip("channel", detail.channels()));
    }
    portrait
        .weights()
        .ifPresent(
            weights -> parts.add(plot -> plot.histograms("Weights", weights, Optional.empty())));
    if (parts.size() < 4 && detail.samples().size() > 1) {
      parts.add(plot -> plot.strip("sample", detail.samples()));
    }
    var plot =
        new LayerPlot(
            document,
            layer,
            LayerCard.title(layer.info()) + ", on " + document.results().ranOn().description(),
            parts.size());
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
    double top =
        2.0
            * Math.max(
                5,
                histograms.counts().values().stream()
                    .flatMap(List::stream)
                    .mapToLong(Long::longValue)
                    .max()
                    .orElse(1));
    panel
        .up
        .put("type", "log")
        .put("dtick", 1)
        .set("range", Json.tree(List.of(Math.log10(1.5 * EMPTY), Math.log10(top))));
    double[] ends =
        DoubleStream.concat(
                DoubleStream.of(bins.edge(0), bins.edge(bins.count())),
                encoding.stream()
                    .flatMapToDouble(
                        known -> LongStream.of(known.min(), known.max()).mapToDouble(known::value)))
            .sorted()
            .toArray();
    double margin = 0.04 * (ends[ends.length - 1] - ends[0]);
    panel.across.set("range", Json.tree(List.of(ends[0] - margin, ends[ends.length - 1] + margin)));
    var series = new ArrayList<Series>();
    histograms
        .counts()
        .forEach(
            (side, counts) -> {
              var steps = new ArrayList<>(List.of(new Chart.Dot(bins.edge(0), EMPTY)));
              for (int bin = 0; bin <= bins.count(); bin++) {
                steps.add(
                    new Chart.Dot(
                        bins.edge(bin),
                        bin < bins.count() ? Math.max(EMPTY, counts.get(bin)) : EMPTY));
              }
              ObjectNode trace = panel.draw(name(side), pen(side), steps);
              trace.withObjectProperty("line").put("shape", "hv");
              if (side == Side.FLOAT || side == Side.WEIGHTS) {
                trace.put("fill", "toself").put("fillcolor", pen(side).colour());
              }
              series.add(
                  new Series(
                      side.letter(),
                      counts.stream()
                          .map(count -> count == 0 ? Double.NaN : (double) count)
                          .toList()));
            });
    encoding.ifPresent(
        known ->
            Stream.of(known.min(), known.max())
                .map(known::value)
                .forEach(
                    limit ->
                        panel.draw(
                            "the encoding's limits",
                            Chart.Pen.line(Palette.ALARM, 1.5).dashed(),
                            List.of(new Chart.Dot(limit, EMPTY), new Chart.Dot(limit, top)))));
    printed.add(
        Sparklines.of(
            "%s, counted from %s to %s"
                .formatted(
                    heading, Numbers.brief(bins.edge(0)), Numbers.brief(bins.edge(bins.count()))),
            series));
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

  /** Each is thinner than the one that it is drawn over. */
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

  /**
   * The difference stands upright, since one side against the other would be a diagonal to the eye.
   */
  private void departure(ErrorByValue departure, String of) {
    String from = departure.from().letter();
    String to = departure.to().letter();
    double step = layer.info().encoding().map(Encoding::scale).orElse(1.0);
    String difference =
        to + " − " + from + (layer.info().encoding().isPresent() ? ", in steps" : "");
    Chart.Panel panel = panel(to + " against " + from + of, from, difference);
    double most =
        Math.log(
            2.0 + departure.cells().stream().mapToLong(ErrorByValue.Cell::count).max().orElse(0));
    List<Chart.Dot> dots =
        departure.cells().stream()
            .map(
                cell ->
                    new Chart.Dot(
                        departure.across().centre(cell.x()),
                        departure.up().centre(cell.y()) / step,
                        List.of(Numbers.count(cell.count(), "value"))))
            .toList();
    panel
        .draw(
            "",
            Chart.Pen.marks(
                departure.to() == Side.DEVICE ? Palette.BLUE : Palette.ORANGE, "circle", 5),
            dots)
        .withObjectProperty("marker")
        .put("opacity", 0.7)
        .set("line", Json.object("width", 0))
        .set(
            "size",
            Json.tree(
                Lists.transform(
                    departure.cells(),
                    cell -> Math.rint(3 + 6 * Math.log((double) cell.count()) / most))));
    DoubleSummaryStatistics range = dots.stream().mapToDouble(Chart.Dot::y).summaryStatistics();
    if (!dots.isEmpty()) {
      double reach =
          1.15
              * Math.max(
                  new Range(range.getMin(), range.getMax()).magnitude(),
                  layer.info().encoding().isPresent() ? 1.5 : 1e-6);
      panel.up.set("range", Json.tree(List.of(-reach, reach)));
      printed.add(
          "%s: about %s to %s"
              .formatted(difference, Numbers.brief(range.getMin()), Numbers.brief(range.getMax())));
    }
  }

  private void strip(String unit, SqnrSeries strip) {
    String pair =
        (layer.deviations().device().isPresent() ? Pair.DEVICE : Pair.QUANTIZED).name(document);
    String heading =
        "Error by " + unit + (strip.span() > 1 ? " (the worst of each " + strip.span() + ")" : "");
    List<GradePanel.Mark> marks =
        IntStream.range(0, strip.size())
            .mapToObj(
                i ->
                    new GradePanel.Mark(
                        strip.positions()[i],
                        Grade.of(strip.decibels()[i]),
                        List.of(unit + " " + strip.positions()[i])))
            .toList();
    Chart.Panel panel = panel(heading, unit, pair + " SQNR in dB");
    if (strip.positions()[strip.size() - 1] < 10) {
      panel.across.put("dtick", 1);
    }
    new GradePanel(panel, marks.stream().map(GradePanel.Mark::grade), 0)
        .series(
            "error", Chart.Pen.marks(Palette.PINK, "circle", strip.size() > 100 ? 4 : 7), marks);
    printed.add(
        Sparklines.of(
            heading,
            List.of(
                new Series(
                    pair + " dB", marks.stream().map(mark -> mark.grade().cell()).toList()))));
  }
}
