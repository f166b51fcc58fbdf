package dev.layerscope.picture;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import dev.layerscope.io.Numbers;
import java.awt.Graphics2D;
import java.awt.geom.Rectangle2D;
import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jfree.chart.axis.AxisState;
import org.jfree.chart.axis.LogAxis;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.axis.NumberTick;
import org.jfree.chart.axis.NumberTickUnitSource;
import org.jfree.chart.axis.ValueAxis;
import org.jfree.chart.ui.RectangleEdge;
import org.jfree.chart.ui.RectangleInsets;
import org.jfree.chart.ui.TextAnchor;
import tools.jackson.databind.JsonNode;

/**
 * One axis of a panel. It gives each name that stands in place of a number a position of its own.
 */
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

  private static ValueAxis logarithmic() {
    var axis = new LogAxis();
    axis.setStandardTickUnits(new NumberTickUnitSource(true));
    axis.setNumberFormatOverride(
        new DecimalFormat("0.###", DecimalFormatSymbols.getInstance(Locale.ROOT)));
    return axis;
  }

  private ValueAxis linear() {
    Map<Double, String> labels = labels();
    var axis =
        new NumberAxis() {
          @Override
          public List<?> refreshTicks(
              Graphics2D canvas, AxisState state, Rectangle2D area, RectangleEdge edge) {
            if (labels.isEmpty()) {
              // Without this, the labels would be as close as they can be without touching.
              setTickLabelInsets(
                  RectangleEdge.isTopOrBottom(edge)
                      ? new RectangleInsets(3, 14, 2, 14)
                      : new RectangleInsets(8, 4, 8, 4));
              List<?> ticks = super.refreshTicks(canvas, state, area, edge);
              return ticks.stream()
                  .map(NumberTick.class::cast)
                  .map(
                      tick ->
                          new NumberTick(
                              tick.getNumber(),
                              Numbers.brief(
                                  Math.abs(tick.getValue()) < 1e-9 * getRange().getLength()
                                      ? 0
                                      : tick.getValue()),
                              tick.getTextAnchor(),
                              tick.getRotationAnchor(),
                              0))
                  .toList();
            }
            double angle = RectangleEdge.isTopOrBottom(edge) ? Math.toRadians(-40) : 0;
            return labels.entrySet().stream()
                .map(
                    label ->
                        new NumberTick(
                            label.getKey(),
                            label.getValue(),
                            TextAnchor.CENTER_RIGHT,
                            TextAnchor.CENTER_RIGHT,
                            angle))
                .toList();
          }

          @Override
          protected double findMaximumTickLabelHeight(
              @SuppressWarnings("rawtypes") List ticks,
              Graphics2D canvas,
              Rectangle2D area,
              boolean vertical) {
            return labels.isEmpty()
                ? super.findMaximumTickLabelHeight(ticks, canvas, area, vertical)
                : depth(canvas);
          }
        };
    axis.setAutoRangeIncludesZero(false);
    axis.setAutoRangeStickyZero(false);
    axis.setStandardTickUnits(new NumberTickUnitSource(described.has("dtick")));
    return axis;
  }

  /** How far the labels reach below a horizontal axis, in pixels. */
  double depth(Graphics2D canvas) {
    return 16
        + 0.62
            * labels().values().stream()
                .mapToInt(canvas.getFontMetrics(Styles.FONT.deriveFont(11f))::stringWidth)
                .max()
                .orElse(0);
  }
}
