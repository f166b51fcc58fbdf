package dev.layerscope.picture;

import dev.layerscope.io.Json;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Shape;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jfree.chart.annotations.XYPolygonAnnotation;
import org.jfree.chart.plot.DatasetRenderingOrder;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.LookupPaintScale;
import org.jfree.chart.renderer.xy.StandardXYBarPainter;
import org.jfree.chart.renderer.xy.XYBarRenderer;
import org.jfree.chart.renderer.xy.XYBlockRenderer;
import org.jfree.chart.renderer.xy.XYItemRenderer;
import org.jfree.chart.renderer.xy.XYLineAndShapeRenderer;
import org.jfree.chart.ui.RectangleInsets;
import org.jfree.data.xy.DefaultXYZDataset;
import org.jfree.data.xy.XYDataset;
import org.jfree.data.xy.XYIntervalSeries;
import org.jfree.data.xy.XYIntervalSeriesCollection;
import org.jfree.data.xy.XYSeries;
import org.jfree.data.xy.XYSeriesCollection;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The traces that share a pair of axes, as a plot of JFreeChart's. */
final class Panel {
  private static final Color GRID = new Color(0xE4E4E4);
  private static final int SHADES = 120;
  private static final JsonNode DEFAULT_SHADES =
      Json.tree(List.of(List.of(0, "#FBF0C4"), List.of(1, "#33539E")));

  final XYPlot plot = new XYPlot();
  public final Scale across;
  public final Scale up;
  private final int barTraces;
  private int traces;
  private int bars;
  private @Nullable LookupPaintScale shades;

  /** {@code barTraces} is how many traces of bars are to stand side by side. */
  Panel(JsonNode across, JsonNode up, int barTraces) {
    this.across = new Scale(across);
    this.up = new Scale(up);
    this.barTraces = barTraces;
    plot.setDatasetRenderingOrder(DatasetRenderingOrder.FORWARD);
    plot.setOutlineVisible(false);
    plot.setBackgroundPaint(null);
    plot.setInsets(RectangleInsets.ZERO_INSETS);
    plot.setDomainGridlinesVisible(across.path("showgrid").asBoolean(true));
    plot.setRangeGridlinesVisible(up.path("showgrid").asBoolean(true));
    plot.setDomainGridlinePaint(GRID);
    plot.setRangeGridlinePaint(GRID);
    plot.setDomainGridlineStroke(new BasicStroke(1));
    plot.setRangeGridlineStroke(new BasicStroke(1));
  }

  /** The scale of a grid of colours, if one is to be shown. */
  Optional<LookupPaintScale> shades() {
    return Optional.ofNullable(shades);
  }

  /** Adds one of the {@link Primitives}. */
  void add(JsonNode trace, Color colour) {
    switch (trace.path("type").asString()) {
      case "bar" -> bars(trace, colour);
      case "heatmap" -> grid(trace);
      default -> points(trace, colour);
    }
  }

  private void add(XYDataset data, XYItemRenderer renderer) {
    plot.setDataset(traces, data);
    plot.setRenderer(traces++, renderer);
  }

  private void points(JsonNode trace, Color colour) {
    var series = new XYSeries("", false);
    boolean stepped = trace.at("/line/shape").asString("").equals("hv");
    for (int i = 0; i < trace.path("y").size(); i++) {
      double x = trace.has("x") ? across.position(trace.path("x").path(i)) : i;
      if (!Double.isNaN(x)) {
        if (stepped && !series.isEmpty()) {
          series.add((Number) x, series.getY(series.getItemCount() - 1), false);
        }
        series.add(x, up.position(trace.path("y").get(i)), false);
      }
    }
    String mode = trace.path("mode").asString("markers");
    var renderer =
        new XYLineAndShapeRenderer(mode.contains("lines"), mode.contains("markers")) {
          @Override
          public Shape getItemShape(int series, int item) {
            return Styles.shape(trace.path("marker"), item);
          }
        };
    if (trace.path("fill").asString("").equals("toself")) {
      double[] corners =
          IntStream.range(0, series.getItemCount())
              .boxed()
              .flatMapToDouble(
                  i -> DoubleStream.of(series.getX(i).doubleValue(), series.getY(i).doubleValue()))
              .toArray();
      renderer.addAnnotation(
          new XYPolygonAnnotation(
              corners, null, null, Styles.colour(trace.path("fillcolor")).orElse(colour)),
          org.jfree.chart.ui.Layer.BACKGROUND);
    }
    renderer.setDrawOutlines(false);
    renderer.setDrawSeriesLineAsPath(true);
    renderer.setSeriesPaint(0, colour);
    renderer.setSeriesStroke(0, Styles.stroke(trace.path("line")));
    add(new XYSeriesCollection(series), renderer);
  }

  private void bars(JsonNode trace, Color colour) {
    var series = new XYIntervalSeries("");
    boolean lying = trace.path("orientation").asString("v").equals("h");
    double width = trace.path("width").asDouble(0.8) / barTraces;
    for (int i = 0; i < trace.path("y").size(); i++) {
      double x = across.position(trace.path("x").path(i));
      double y = up.position(trace.path("y").get(i));
      double start = (lying ? y : x) + (bars - barTraces / 2.0) * width;
      if (!Double.isNaN(x + y)) {
        series.add(
            x,
            lying ? Math.min(0, x) : start,
            lying ? Math.max(0, x) : start + width,
            y,
            lying ? start : Math.min(0, y),
            lying ? start + width : Math.max(0, y));
      }
    }
    bars++;
    var data = new XYIntervalSeriesCollection();
    data.addSeries(series);
    var renderer = new XYBarRenderer();
    renderer.setUseYInterval(true);
    renderer.setShadowVisible(false);
    renderer.setBarPainter(new StandardXYBarPainter());
    renderer.setSeriesPaint(0, colour);
    add(data, renderer);
  }

  private void grid(JsonNode trace) {
    var cells = new ArrayList<double[]>();
    JsonNode rows = trace.path("z");
    for (int row = 0; row < rows.size(); row++) {
      for (int column = 0; column < rows.get(row).size(); column++) {
        JsonNode value = rows.get(row).get(column);
        if (value.isNumber()) {
          double x = place(trace, "x", across, column);
          double y = place(trace, "y", up, row);
          cells.add(new double[] {x, y, value.asDouble()});
        }
      }
    }
    DoubleSummaryStatistics range = cells.stream().mapToDouble(cell -> cell[2]).summaryStatistics();
    double low = trace.path("zmin").asDouble(cells.isEmpty() ? 0 : range.getMin());
    double high =
        Math.max(trace.path("zmax").asDouble(range.getMax()), low + 1e-6 * (1 + Math.abs(low)));
    cells.forEach(cell -> cell[2] = Math.clamp(cell[2], low, high));
    var data = new DefaultXYZDataset();
    data.addSeries(
        "",
        IntStream.range(0, 3)
            .mapToObj(part -> cells.stream().mapToDouble(cell -> cell[part]).toArray())
            .toArray(double[][]::new));
    var renderer = new XYBlockRenderer();
    JsonNode stops = trace.path("colorscale");
    LookupPaintScale scale = shades(stops.size() > 1 ? stops : DEFAULT_SHADES, low, high);
    renderer.setPaintScale(scale);
    renderer.setBlockWidth(cellSize(trace, "x", across));
    renderer.setBlockHeight(cellSize(trace, "y", up));
    shades = trace.path("showscale").asBoolean(true) ? scale : shades;
    add(data, renderer);
  }

  private static double cellSize(JsonNode trace, String axis, Scale scale) {
    return trace.path(axis).size() > 1
        ? Math.abs(place(trace, axis, scale, 1) - place(trace, axis, scale, 0))
        : trace.path("d" + axis).asDouble(1);
  }

  private static double place(JsonNode trace, String axis, Scale scale, int index) {
    return trace.path(axis).has(index)
        ? scale.position(trace.path(axis).get(index))
        : trace.path(axis + "0").asDouble(0) + index * trace.path("d" + axis).asDouble(1);
  }

  private static LookupPaintScale shades(JsonNode stops, double low, double high) {
    var scale = new LookupPaintScale(low, high, Color.GRAY);
    int stop = 1;
    for (int shade = 0; shade < SHADES; shade++) {
      double share = (double) shade / SHADES;
      while (stop < stops.size() - 1 && stops.get(stop).path(0).asDouble(1) <= share) {
        stop++;
      }
      JsonNode below = stops.get(stop - 1);
      JsonNode above = stops.get(stop);
      double start = below.path(0).asDouble(0);
      double length = Math.max(1e-9, above.path(0).asDouble(1) - start);
      float weight = (float) Math.clamp((share - start) / length, 0, 1);
      float[] from = Styles.colour(below.path(1)).orElse(Color.WHITE).getRGBColorComponents(null);
      float[] to = Styles.colour(above.path(1)).orElse(Color.BLACK).getRGBColorComponents(null);
      IntUnaryOperator mixed =
          part -> Math.round(255 * (from[part] + weight * (to[part] - from[part])));
      scale.add(
          low + share * (high - low),
          new Color(mixed.applyAsInt(0), mixed.applyAsInt(1), mixed.applyAsInt(2)));
    }
    return scale;
  }
}
