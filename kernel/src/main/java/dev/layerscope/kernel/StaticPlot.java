package dev.layerscope.kernel;

import dev.layerscope.io.Io;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Shape;
import java.awt.geom.Ellipse2D;
import java.awt.geom.Rectangle2D;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.axis.NumberTickUnitSource;
import org.jfree.chart.plot.SeriesRenderingOrder;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.xy.XYLineAndShapeRenderer;
import org.jfree.chart.util.ShapeUtils;
import org.jfree.data.xy.XYSeries;
import org.jfree.data.xy.XYSeriesCollection;
import tools.jackson.databind.JsonNode;

/** Draws Plotly's line and scatter figures as pictures, for readers that run no JavaScript. */
final class StaticPlot {
  private static final Font FONT = new Font(Font.SANS_SERIF, Font.PLAIN, 13);
  private static final Color GRID = new Color(0xE4E4E4);

  private StaticPlot() {}

  /** Empty for a figure with other kinds of trace. */
  static Optional<byte[]> png(JsonNode figure) {
    JsonNode traces = figure.path("data");
    if (!traces.valueStream().allMatch(StaticPlot::isScatterOfNumbers)) {
      return Optional.empty();
    }
    var data = new XYSeriesCollection();
    var renderer = new XYLineAndShapeRenderer();
    for (int i = 0; i < traces.size(); i++) {
      data.addSeries(series(i, traces.get(i)));
      style(renderer, i, traces.get(i));
    }
    renderer.setLegendItemLabelGenerator(
        (_, i) -> text(traces.get(i).path("name").asString("trace " + i)));

    JsonNode layout = figure.path("layout");
    NumberAxis x = axis(layout.path("xaxis"));
    boolean whole =
        traces
            .valueStream()
            .flatMap(t -> t.path("x").valueStream())
            .allMatch(v -> v.asDouble(0) % 1 == 0);
    x.setStandardTickUnits(new NumberTickUnitSource(whole));
    var plot = new XYPlot(data, x, axis(layout.path("yaxis")), renderer);
    plot.setSeriesRenderingOrder(SeriesRenderingOrder.FORWARD);
    plot.setOutlineVisible(false);
    plot.setDomainGridlinePaint(GRID);
    plot.setRangeGridlinePaint(GRID);
    plot.setDomainGridlineStroke(new BasicStroke(1));
    plot.setRangeGridlineStroke(new BasicStroke(1));
    var chart = new JFreeChart(title(layout), FONT.deriveFont(15f), plot, true);
    chart.setBackgroundPaint(Color.WHITE);
    chart.getLegend().setItemFont(FONT);
    var picture =
        chart.createBufferedImage(
            layout.path("width").asInt(900), layout.path("height").asInt(450));
    return Optional.of(Io.get("draw a plot", () -> ChartUtils.encodeAsPNG(picture)));
  }

  private static boolean isScatterOfNumbers(JsonNode trace) {
    return trace.path("type").asString("").startsWith("scatter")
        && !trace.has("z")
        && Stream.of("x", "y")
            .flatMap(axis -> trace.path(axis).valueStream())
            .allMatch(v -> v.isNumber() || v.isNull());
  }

  private static XYSeries series(int index, JsonNode trace) {
    var series = new XYSeries(index, false);
    for (int i = 0; i < trace.path("x").size(); i++) {
      JsonNode x = trace.path("x").path(i);
      JsonNode y = trace.path("y").path(i);
      if (x.isNumber()) {
        series.add(x.asDouble(), y.isNumber() ? y.asDouble() : Double.NaN, false);
      }
    }
    return series;
  }

  private static void style(XYLineAndShapeRenderer renderer, int index, JsonNode trace) {
    String mode = trace.path("mode").asString("markers");
    JsonNode marker = trace.path("marker");
    String symbol = marker.path("symbol").asString("circle");
    renderer.setSeriesLinesVisible(index, mode.contains("lines"));
    renderer.setSeriesShapesVisible(index, mode.contains("markers"));
    renderer.setSeriesStroke(
        index,
        new BasicStroke(
            (float) trace.path("line").path("width").asDouble(1.5),
            BasicStroke.CAP_ROUND,
            BasicStroke.JOIN_ROUND));
    renderer.setSeriesShape(index, shape(symbol, (float) marker.path("size").asDouble(6) / 2));
    String colour = marker.path("color").asString("");
    if (colour.matches("#\\p{XDigit}{6}")) {
      renderer.setSeriesPaint(index, Color.decode(colour));
    }
  }

  private static Shape shape(String symbol, float radius) {
    return switch (symbol) {
      case "triangle-up" -> ShapeUtils.createUpTriangle(radius);
      case "triangle-down" -> ShapeUtils.createDownTriangle(radius);
      case "square" -> new Rectangle2D.Float(-radius, -radius, 2 * radius, 2 * radius);
      case "x" -> ShapeUtils.createDiagonalCross(radius - 1, 1);
      default -> new Ellipse2D.Float(-radius, -radius, 2 * radius, 2 * radius);
    };
  }

  private static NumberAxis axis(JsonNode described) {
    var axis = new NumberAxis(title(described));
    axis.setAutoRangeIncludesZero(false);
    axis.setAutoRangeStickyZero(false);
    axis.setLowerMargin(0.03);
    axis.setUpperMargin(0.03);
    axis.setLabelFont(FONT);
    axis.setTickLabelFont(FONT.deriveFont(12f));
    return axis;
  }

  private static String title(JsonNode owner) {
    return text(owner.path("title").path("text").asString(""));
  }

  private static String text(String html) {
    return StringEscapeUtils.unescapeHtml4(html.replace("<br>", "\n"));
  }
}
