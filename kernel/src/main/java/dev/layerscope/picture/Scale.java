package dev.layerscope.picture;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import dev.layerscope.text.Numbers;
import java.awt.Font;
import java.awt.FontMetrics;
import java.awt.Graphics2D;
import java.awt.font.TextAttribute;
import java.awt.geom.Rectangle2D;
import java.text.AttributedString;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jfree.chart.axis.AxisState;
import org.jfree.chart.axis.LogAxis;
import org.jfree.chart.axis.LogTick;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.axis.NumberTick;
import org.jfree.chart.axis.TickType;
import org.jfree.chart.axis.ValueAxis;
import org.jfree.chart.ui.RectangleEdge;
import org.jfree.chart.ui.TextAnchor;
import tools.jackson.databind.JsonNode;

/** One axis of a panel. Where the data are names, it gives each name a position of its own. */
final class Scale {
  private static final int MOST_NAMES = 25;

  private final JsonNode described;
  private final Map<String, Integer> names = new LinkedHashMap<>();

  Scale(JsonNode described) {
    this.described = described;
  }

  double position(JsonNode value) {
    return value.isString()
        ? names.computeIfAbsent(value.asString(), _ -> names.size())
        : value.isNumber() ? value.asDouble() : Double.NaN;
  }

  /** The axis, once all positions have been given. */
  ValueAxis axis() {
    boolean logarithmic = described.path("type").asString("").equals("log");
    ValueAxis axis = logarithmic ? logarithmic() : linear();
    axis.setLabel(Strings.emptyToNull(Styles.text(described.at("/title/text"))));
    axis.setLabelFont(Styles.FONT);
    axis.setLabelPaint(Styles.INK);
    axis.setTickLabelFont(Styles.FONT.deriveFont(11f));
    axis.setTickLabelPaint(Styles.INK);
    axis.setTickLabelsVisible(described.path("showticklabels").asBoolean(true));
    axis.setVisible(described.path("visible").asBoolean(true));
    axis.setAxisLineVisible(false);
    axis.setTickMarksVisible(false);
    double[] ends =
        described
            .path("range")
            .valueStream()
            .filter(JsonNode::isNumber)
            .mapToDouble(end -> logarithmic ? Math.pow(10, end.asDouble()) : end.asDouble())
            .toArray();
    if (ends.length == 2 && ends[0] != ends[1]) {
      axis.setRange(Math.min(ends[0], ends[1]), Math.max(ends[0], ends[1]));
      axis.setInverted(ends[0] > ends[1]);
    }
    return axis;
  }

  /** The labels that stand in place of numbers, by position. */
  Map<Double, String> labels() {
    var labels = new LinkedHashMap<Double, String>();
    for (int i = 0; i < described.path("tickvals").size(); i++) {
      JsonNode place = described.path("tickvals").get(i);
      labels.put(
          position(place),
          Styles.text(
              described.path("ticktext").has(i) ? described.path("ticktext").get(i) : place));
    }
    if (labels.isEmpty()) {
      names.forEach(
          (name, position) -> {
            if (position % Math.ceilDiv(names.size(), MOST_NAMES) == 0) {
              labels.put((double) position, Ascii.truncate(name, 26, "..."));
            }
          });
    }
    return labels;
  }

  private ValueAxis logarithmic() {
    return new LogAxis() {
      @Override
      public List<?> refreshTicks(
          Graphics2D canvas, AxisState state, Rectangle2D area, RectangleEdge edge) {
        double low = Math.log10(getLowerBound());
        double high = Math.log10(getUpperBound());
        Map<TextAttribute, Font> font = Map.of(TextAttribute.FONT, getTickLabelFont());
        var ticks = new ArrayList<LogTick>();
        for (double power : Numbers.ticks(low, high, room(area, edge) + 2)) {
          if (power % 1 == 0) {
            double value = Math.pow(10, power);
            var label = new AttributedString(Numbers.brief(value), font);
            ticks.add(new LogTick(TickType.MAJOR, value, label, anchor(edge)));
          }
        }
        return ticks;
      }
    };
  }

  private ValueAxis linear() {
    Map<Double, String> labels = labels();
    var axis =
        new NumberAxis() {
          @Override
          public List<?> refreshTicks(
              Graphics2D canvas, AxisState state, Rectangle2D area, RectangleEdge edge) {
            return labels.isEmpty() ? numberTicks(this, area, edge) : labelTicks(labels, edge);
          }

          // JFreeChart looks up an axis' ticks by equality, and two axes without titles are equal.
          @Override
          public boolean equals(Object other) {
            return this == other;
          }

          @Override
          public int hashCode() {
            return System.identityHashCode(this);
          }

          @Override
          protected double findMaximumTickLabelHeight(
              @SuppressWarnings("rawtypes") List ticks,
              Graphics2D canvas,
              Rectangle2D area,
              boolean vertical) {
            return depth(canvas);
          }
        };
    axis.setAutoRangeIncludesZero(false);
    axis.setAutoRangeStickyZero(false);
    return axis;
  }

  private List<NumberTick> numberTicks(ValueAxis axis, Rectangle2D area, RectangleEdge edge) {
    return Numbers.ticks(axis.getLowerBound(), axis.getUpperBound(), room(area, edge)).stream()
        .filter(tick -> !described.has("dtick") || tick % 1 == 0)
        .map(tick -> new NumberTick(tick, Numbers.brief(tick), anchor(edge), anchor(edge), 0))
        .toList();
  }

  private static List<NumberTick> labelTicks(Map<Double, String> labels, RectangleEdge edge) {
    double angle = RectangleEdge.isTopOrBottom(edge) ? Math.toRadians(-40) : 0;
    TextAnchor anchor = TextAnchor.CENTER_RIGHT;
    return labels.entrySet().stream()
        .map(label -> new NumberTick(label.getKey(), label.getValue(), anchor, anchor, angle))
        .toList();
  }

  /** How many labels fit along an edge. */
  private static double room(Rectangle2D area, RectangleEdge edge) {
    return RectangleEdge.isTopOrBottom(edge) ? area.getWidth() / 55 : area.getHeight() / 26;
  }

  private static TextAnchor anchor(RectangleEdge edge) {
    return RectangleEdge.isTopOrBottom(edge)
        ? TextAnchor.TOP_CENTER
        : edge.equals(RectangleEdge.LEFT) ? TextAnchor.CENTER_RIGHT : TextAnchor.CENTER_LEFT;
  }

  /** How far the labels reach below a horizontal axis, in pixels. */
  double depth(Graphics2D canvas) {
    return 16 + 0.62 * widestLabel(canvas);
  }

  /** The width of the widest label that is no plain number, in pixels. */
  int widestLabel(Graphics2D canvas) {
    FontMetrics font = canvas.getFontMetrics(Styles.FONT.deriveFont(11f));
    return labels().values().stream().mapToInt(font::stringWidth).max().orElse(0);
  }
}
