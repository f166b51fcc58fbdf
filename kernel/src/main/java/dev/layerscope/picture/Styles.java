package dev.layerscope.picture;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Shape;
import java.awt.Stroke;
import java.awt.geom.Ellipse2D;
import java.awt.geom.Rectangle2D;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.text.StringEscapeUtils;
import org.jfree.chart.util.ShapeUtils;
import tools.jackson.databind.JsonNode;

/** Plotly's colours, marks and text, in Java 2D's terms. */
final class Styles {
  static final Font FONT = new Font(Font.SANS_SERIF, Font.PLAIN, 12);
  static final Color INK = new Color(0x444444);

  private static final List<Integer> SERIES =
      List.of(0x1D87C9, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00);
  private static final Pattern RGB =
      Pattern.compile("rgba?\\((\\d+), *(\\d+), *(\\d+)(?:, *(\\d*\\.?\\d+))?\\)");

  private Styles() {}

  /** The colour of the {@code index}th trace. */
  static Color colour(JsonNode trace, int index) {
    Color colour =
        colour(trace.at("/line/color"))
            .or(() -> colour(trace.at("/marker/color")))
            .orElse(new Color(SERIES.get(index % SERIES.size())));
    double opacity =
        Math.clamp(
            trace.at("/marker/opacity").asDouble(1) * trace.path("opacity").asDouble(1), 0, 1);
    return new Color(
        colour.getRed(), colour.getGreen(), colour.getBlue(), (int) (opacity * colour.getAlpha()));
  }

  static Optional<Color> colour(JsonNode described) {
    String text = described.asString("");
    Matcher rgb = RGB.matcher(text);
    if (rgb.matches()) {
      IntUnaryOperator part = group -> (int) Math.min(255, Double.parseDouble(rgb.group(group)));
      int alpha =
          rgb.group(4) == null ? 255 : (int) Math.min(255, 255 * Double.parseDouble(rgb.group(4)));
      return Optional.of(
          new Color(part.applyAsInt(1), part.applyAsInt(2), part.applyAsInt(3), alpha));
    }
    return Optional.of(text).filter(_ -> text.matches("#\\p{XDigit}{6}")).map(Color::decode);
  }

  static Stroke stroke(JsonNode line) {
    float[] dashes =
        switch (line.path("dash").asString("solid")) {
          case "solid" -> null;
          case "dot" -> new float[] {2, 3};
          default -> new float[] {7, 5};
        };
    float width = (float) line.path("width").asDouble(1.5);
    return new BasicStroke(width, BasicStroke.CAP_BUTT, BasicStroke.JOIN_ROUND, 1, dashes, 0);
  }

  /** The mark of a trace's {@code index}th point. */
  static Shape shape(JsonNode marker, int index) {
    JsonNode size = marker.path("size");
    float radius = (float) (size.isArray() ? size.path(index) : size).asDouble(6) / 2;
    var square = new Rectangle2D.Float(-radius, -radius, 2 * radius, 2 * radius);
    var circle = new Ellipse2D.Float(-radius, -radius, 2 * radius, 2 * radius);
    return switch (marker.path("symbol").asString("circle")) {
      case "triangle-up" -> ShapeUtils.createUpTriangle(radius);
      case "triangle-down" -> ShapeUtils.createDownTriangle(radius);
      case "diamond" -> ShapeUtils.createDiamond(1.3f * radius);
      case "square" -> square;
      case "square-open" -> new BasicStroke(1).createStrokedShape(square);
      case "circle-open" -> new BasicStroke(1.2f).createStrokedShape(circle);
      case "x" -> ShapeUtils.createDiagonalCross(radius - 1, 1);
      default -> circle;
    };
  }

  static String text(JsonNode html) {
    return StringEscapeUtils.unescapeHtml4(
        html.asString("").replaceAll("</?b>", "").replace("<br>", " "));
  }
}
