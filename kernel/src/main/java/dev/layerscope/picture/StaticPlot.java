package dev.layerscope.picture;

import dev.layerscope.io.Json;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Graphics2D;
import java.awt.Shape;
import java.awt.geom.Line2D;
import java.awt.geom.Rectangle2D;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jfree.chart.LegendItem;
import org.jfree.chart.LegendItemCollection;
import org.jfree.chart.axis.AxisLocation;
import org.jfree.chart.axis.AxisSpace;
import org.jfree.chart.block.RectangleConstraint;
import org.jfree.chart.plot.IntervalMarker;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.LookupPaintScale;
import org.jfree.chart.text.TextUtils;
import org.jfree.chart.title.LegendTitle;
import org.jfree.chart.title.PaintScaleLegend;
import org.jfree.chart.ui.Layer;
import org.jfree.chart.ui.RectangleEdge;
import org.jfree.chart.ui.RectangleInsets;
import org.jfree.chart.ui.TextAnchor;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lays out a figure of Plotly's as Plotly would: its title, its panels with their notes, and its
 * legend.
 */
final class StaticPlot {
  private static final int TOP = 60;
  private static final int LEFT = 78;

  /** After the name of an axis, it makes a position a share of the panel. */
  private static final String DOMAIN = " domain";

  private final JsonNode layout;
  private final Graphics2D canvas;
  private final int width;
  private final int height;
  private final Map<List<String>, Panel> panels = new LinkedHashMap<>();
  private final LegendItemCollection entries = new LegendItemCollection();

  StaticPlot(JsonNode figure, Graphics2D canvas, int width, int height) {
    layout = figure.path("layout");
    this.canvas = canvas;
    this.width = width;
    this.height = height;
    JsonNode data = figure.path("data");
    List<ObjectNode> traces =
        IntStream.range(0, data.size())
            .filter(i -> data.get(i).path("visible").asString("true").equals("true"))
            .mapToObj(i -> Primitives.of(data.get(i), i))
            .toList();
    int bars =
        (int) traces.stream().filter(trace -> trace.path("type").asString().equals("bar")).count();
    for (int i = 0; i < traces.size(); i++) {
      JsonNode trace = traces.get(i);
      Color colour = Styles.colour(trace, i);
      panels
          .computeIfAbsent(
              List.of(trace.path("xaxis").asString("x"), trace.path("yaxis").asString("y")),
              ids -> new Panel(axis(ids.getFirst()), axis(ids.getLast()), bars))
          .add(trace, colour);
    }
    IntStream.range(0, traces.size())
        .boxed()
        .sorted(Comparator.comparingInt(i -> traces.get(i).path("legendrank").asInt(1000)))
        .forEach(i -> addToLegend(traces.get(i), Styles.colour(traces.get(i), i)));
  }

  private void addToLegend(JsonNode trace, Color colour) {
    String name = Styles.text(trace.path("name"));
    String mode = trace.has("fill") ? "markers" : trace.path("mode").asString("markers");
    if (!name.isEmpty() && trace.path("showlegend").asBoolean(true)) {
      Shape mark =
          trace.has("fill")
              ? new Rectangle2D.Float(-11, -4, 22, 8)
              : Styles.shape(trace.path("marker"), 0);
      entries.add(
          new LegendItem(
              name,
              null,
              null,
              null,
              mode.contains("markers"),
              mark,
              true,
              colour,
              false,
              colour,
              new BasicStroke(),
              mode.contains("lines"),
              new Line2D.Float(-11, 0, 11, 0),
              Styles.stroke(trace.path("line")),
              colour));
    }
  }

  /** What the layout says of the axis that a trace calls {@code x} or {@code y2}. */
  private JsonNode axis(String id) {
    return layout.path(id.charAt(0) + "axis" + id.substring(1));
  }

  void draw() {
    String title = Styles.text(layout.at("/title/text"));
    write(title, Styles.FONT.deriveFont(15f), 10, 10, TextAnchor.TOP_LEFT);
    boolean isBelow = layout.at("/legend/orientation").asString("").equals("h");
    boolean hasColourBar = panels.values().stream().anyMatch(panel -> panel.shades().isPresent());
    double right = Math.max(isBelow ? 0 : legendBeside(), hasColourBar ? 80 : 20);
    double bottom =
        (isBelow ? legendBelow() : 0)
            + 32
            + panels.values().stream().mapToDouble(one -> one.across.depth(canvas)).max().orElse(0);
    double left =
        panels.entrySet().stream()
            .filter(one -> axis(one.getKey().getFirst()).at("/domain/0").asDouble(0) == 0)
            .mapToDouble(one -> 24 + one.getValue().up.widestLabel(canvas))
            .reduce(LEFT, Math::max);
    var paper =
        new Rectangle2D.Double(
            left, TOP, Math.max(10, width - left - right), Math.max(10, height - TOP - bottom));
    panels.forEach((ids, panel) -> draw(ids, panel, paper));
  }

  /** The layout's shapes or annotations whose x refers to this axis, or to its domain. */
  private List<JsonNode> placedOn(String reference, String kind) {
    return layout
        .path(kind)
        .valueStream()
        .filter(item -> item.path("xref").asString("").replace(DOMAIN, "").equals(reference))
        .toList();
  }

  private static Rectangle2D area(Rectangle2D paper, JsonNode across, JsonNode up) {
    double left = across.at("/domain/0").asDouble(0);
    double top = up.at("/domain/1").asDouble(1);
    return new Rectangle2D.Double(
        paper.getX() + left * paper.getWidth(),
        paper.getY() + (1 - top) * paper.getHeight(),
        (across.at("/domain/1").asDouble(1) - left) * paper.getWidth(),
        (top - up.at("/domain/0").asDouble(0)) * paper.getHeight());
  }

  private void draw(List<String> axisIds, Panel panel, Rectangle2D paper) {
    Rectangle2D area = area(paper, axis(axisIds.getFirst()), axis(axisIds.getLast()));
    XYPlot plot = panel.plot;
    plot.setDomainAxis(panel.across.axis());
    plot.setRangeAxis(panel.up.axis());
    // No room is set aside for the axes, which are drawn around the area.
    plot.setFixedDomainAxisSpace(new AxisSpace());
    plot.setFixedRangeAxisSpace(new AxisSpace());
    plot.setAxisOffset(RectangleInsets.ZERO_INSETS);
    for (JsonNode shape : placedOn(axisIds.getFirst(), "shapes")) {
      var band = new IntervalMarker(shape.path("x0").asDouble(0), shape.path("x1").asDouble(0));
      band.setPaint(Styles.colour(shape.path("fillcolor")).orElse(Color.WHITE));
      band.setOutlinePaint(null);
      plot.addDomainMarker(band, Layer.BACKGROUND);
    }
    plot.draw(canvas, area, null, null, null);
    for (JsonNode note : placedOn(axisIds.getFirst(), "annotations")) {
      double x = note.path("x").asDouble(0);
      double y = note.path("y").asDouble(0);
      annotate(
          note,
          note.path("xref").asString("").endsWith(DOMAIN)
              ? area.getX() + x * area.getWidth()
              : plot.getDomainAxis().valueToJava2D(x, area, RectangleEdge.BOTTOM),
          note.path("yref").asString("").endsWith(DOMAIN)
              ? area.getMaxY() - y * area.getHeight()
              : plot.getRangeAxis().valueToJava2D(y, area, RectangleEdge.LEFT));
    }
    panel.shades().ifPresent(shades -> drawColourBar(shades, area));
  }

  private void drawColourBar(LookupPaintScale shades, Rectangle2D area) {
    var bar = new PaintScaleLegend(shades, new Scale(Json.object()).axis());
    bar.setPosition(RectangleEdge.RIGHT);
    bar.setAxisLocation(AxisLocation.BOTTOM_OR_RIGHT);
    bar.setStripWidth(14);
    double length = 0.6 * area.getHeight();
    bar.draw(
        canvas, new Rectangle2D.Double(area.getMaxX() + 16, area.getMaxY() - length, 60, length));
  }

  private void annotate(JsonNode note, double x, double y) {
    boolean bold = note.path("text").asString("").startsWith("<b>");
    write(
        Styles.text(note.path("text")),
        Styles.FONT.deriveFont(bold ? Font.BOLD : Font.PLAIN),
        x + 3,
        y - note.path("yshift").asDouble(0) - 3,
        TextAnchor.BOTTOM_LEFT);
  }

  private LegendTitle legend(RectangleEdge edge) {
    var legend = new LegendTitle(() -> entries);
    legend.setPosition(edge);
    legend.setItemFont(Styles.FONT);
    legend.setItemPaint(Styles.INK);
    return legend;
  }

  /** Draws the legend to the right of the panels, and returns the width that it takes. */
  private double legendBeside() {
    LegendTitle legend = legend(RectangleEdge.RIGHT);
    var size = legend.arrange(canvas, RectangleConstraint.NONE);
    double room = Math.min(width / 3.0, size.width + 20);
    legend.draw(canvas, new Rectangle2D.Double(width - room + 12, TOP, size.width, size.height));
    return room;
  }

  /** Draws the legend under the panels, and returns the height that it takes. */
  private double legendBelow() {
    LegendTitle legend = legend(RectangleEdge.BOTTOM);
    legend.setItemLabelPadding(new RectangleInsets(2, 2, 2, 14));
    var size = legend.arrange(canvas, RectangleConstraint.NONE.toFixedWidth(width - 20));
    legend.draw(
        canvas, new Rectangle2D.Double(10, height - size.height - 4, size.width, size.height));
    return size.height + 4;
  }

  private void write(String text, Font font, double x, double y, TextAnchor anchor) {
    if (!text.isEmpty()) {
      canvas.setFont(font);
      canvas.setPaint(Styles.INK);
      TextUtils.drawAlignedString(text, canvas, (float) x, (float) y, anchor);
    }
  }
}
