package dev.layerscope.view.chart;

import dev.layerscope.api.Layer;
import dev.layerscope.io.Json;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A panel of SQNRs. Those that have no place on the scale stand in rows of their own, above and
 * below it.
 */
public final class GradePanel {
  private final Chart.Panel panel;
  private final double low;
  private final double high;
  private final double spacing;
  private final int headroom;
  private final DoubleSummaryStatistics drawn = new DoubleSummaryStatistics();
  private final Set<String> labelled = new HashSet<>();

  /** An SQNR at {@code x}. {@code place} has the lines that describe it under the mouse. */
  public record Mark(double x, Grade grade, List<String> place) {}

  /** {@code shown} is all that the scale must hold. {@code headroom} leaves rows for labels. */
  public GradePanel(Chart.Panel panel, Stream<Grade> shown, int headroom) {
    this.panel = panel;
    DoubleSummaryStatistics range =
        shown
            .filter(grade -> grade.kind() == Grade.Kind.NUMBER)
            .mapToDouble(Grade::decibels)
            .summaryStatistics();
    low = range.getCount() == 0 ? 0 : range.getMin();
    high = range.getCount() == 0 ? 60 : range.getMax();
    spacing = 0.1 * Math.max(high - low, 10);
    this.headroom = headroom;
    include(low);
    include(high);
    Numbers.ticks(low - spacing / 2, high + spacing / 2, 6)
        .forEach(tick -> label(tick, Numbers.brief(tick)));
  }

  private void include(double height) {
    drawn.accept(height);
    panel.up.set(
        "range",
        Json.tree(
            List.of(
                drawn.getMin() - 0.7 * spacing,
                drawn.getMax() + (0.7 + 1.1 * headroom) * spacing)));
  }

  private void label(double height, String text) {
    include(height);
    if (labelled.add(text)) {
      panel.up.withArrayProperty("tickvals").add(height);
      panel.up.withArrayProperty("ticktext").add(text);
    }
  }

  /** A mark for each layer. */
  public static List<Mark> along(List<Layer> layers, Function<Layer, Grade> grade) {
    return IntStream.range(0, layers.size())
        .mapToObj(
            i -> new Mark(i, grade.apply(layers.get(i)), LayerAxis.hover(layers.get(i).info(), "")))
        .toList();
  }

  /** Draws the numbers with {@code pen}, and the exact and the broken in their rows. */
  public void series(String name, Chart.Pen pen, List<Mark> marks) {
    draw(name, name, pen, only(Grade.Kind.NUMBER, marks));
    draw("", name, Chart.Pen.marks(pen.colour(), "triangle-up", 7), only(Grade.Kind.EXACT, marks));
    Chart.Pen broken = Chart.Pen.marks(Palette.ALARM, "triangle-down", 9);
    draw("", name, broken, only(Grade.Kind.BROKEN, marks));
  }

  /** Draws every mark with {@code pen}, whatever its row. */
  public void marks(String name, Chart.Pen pen, List<Mark> marks) {
    draw(name, name, pen, marks);
  }

  /** A dashed line at one level. */
  public void level(String name, double decibels, double from, double to) {
    panel.draw(
        name,
        Chart.Pen.line(Palette.INK, 1).dashed(),
        List.of(new Chart.Dot(from, decibels), new Chart.Dot(to, decibels)));
  }

  private static List<Mark> only(Grade.Kind kind, List<Mark> marks) {
    return marks.stream().filter(mark -> mark.grade().kind() == kind).toList();
  }

  private void draw(String name, String series, Chart.Pen pen, List<Mark> marks) {
    var dots = new ArrayList<Chart.Dot>();
    for (Mark mark : marks) {
      double height = height(mark.grade());
      switch (mark.grade().kind()) {
        case NUMBER -> {}
        case EXACT -> label(height, "exact");
        case BROKEN -> label(height, "NaN, -inf");
        case UNMEASURED -> label(height, "none");
      }
      var hover = new ArrayList<>(mark.place());
      hover.add(series + ": " + mark.grade());
      dots.add(new Chart.Dot(mark.x(), height, hover));
    }
    panel.draw(name, pen, dots);
  }

  private double height(Grade grade) {
    return switch (grade.kind()) {
      case NUMBER -> grade.decibels();
      case EXACT -> high + 1.6 * spacing;
      case BROKEN -> low - 1.5 * spacing;
      case UNMEASURED -> low - 2.6 * spacing;
    };
  }
}
