package dev.layerscope.view.chart;

import com.google.common.math.Quantiles;
import dev.layerscope.io.Json;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/**
 * A panel of SQNRs. Those that have no place on the scale stand in rows of their own, above and
 * below it.
 */
public final class GradePanel {
  /** No SQNR counts as a spike unless it is this far above the upper quartile. */
  private static final double LEAST_SPIKE_DB = 15;

  /** An SQNR up to this is always on the scale. */
  private static final double LEAST_TOP_DB = 50;

  /** A noise that is this much weaker than another is negligible beside it. */
  private static final double NEGLIGIBLE_DB = 45;

  private final Chart.Panel panel;
  private final double low;
  private final double high;
  private final boolean hasSpikes;
  private final double spacing;
  private final DoubleSummaryStatistics drawn = new DoubleSummaryStatistics();
  private final Set<String> labelled = new HashSet<>();

  /** An SQNR at {@code x}. {@code place} has the lines that describe it under the mouse. */
  public record Mark(double x, Grade grade, List<String> place) {}

  /** The SQNRs above {@code limit}, which is rounded up to a tick, are left off the scale. */
  private GradePanel(Chart.Panel panel, double[] all, double limit) {
    this.panel = panel;
    double top = 10 * Math.ceil(Math.max(limit, LEAST_TOP_DB) / 10);
    DoubleSummaryStatistics range = DoubleStream.of(all).summaryStatistics();
    hasSpikes = range.getMax() > top;
    low = all.length == 0 ? 0 : range.getMin();
    high = all.length == 0 ? 60 : Math.min(top, range.getMax());
    spacing = 0.1 * Math.max(high - low, 10);
    include(low);
    include(high);
    Numbers.ticks(low - spacing / 2, high + spacing / 2, 6)
        .forEach(tick -> label(tick, Numbers.brief(tick)));
  }

  /** A panel whose scale holds all these SQNRs. */
  public static GradePanel of(Chart.Panel panel, Stream<Grade> grades) {
    return new GradePanel(panel, numbers(grades).toArray(), Double.POSITIVE_INFINITY);
  }

  /**
   * A panel whose scale leaves out the SQNRs that are far above the others, unless they are among
   * {@code kept}. A sum with a mask scores 100 dB, and would flatten the range in which the model
   * goes wrong.
   */
  public static GradePanel withoutSpikes(
      Chart.Panel panel, Stream<Grade> grades, List<Grade> kept) {
    double[] all = numbers(Stream.concat(grades, kept.stream())).toArray();
    return new GradePanel(panel, all, numbers(kept.stream()).reduce(upperFence(all), Math::max));
  }

  /** A panel whose scale holds the lowest SQNRs, and those whose noise can matter beside them. */
  public static GradePanel ofLowest(Chart.Panel panel, Stream<Grade> grades) {
    double[] all = numbers(grades).toArray();
    return new GradePanel(panel, all, DoubleStream.of(all).min().orElse(0) + NEGLIGIBLE_DB);
  }

  private static DoubleStream numbers(Stream<Grade> grades) {
    return grades.filter(grade -> grade.kind() == Grade.Kind.NUMBER).mapToDouble(Grade::decibels);
  }

  /** Tukey's limit for outliers. */
  private static double upperFence(double[] all) {
    if (all.length == 0) {
      return Double.POSITIVE_INFINITY;
    }
    double lower = Quantiles.quartiles().index(1).compute(all);
    double upper = Quantiles.quartiles().index(3).compute(all);
    return upper + Math.max(LEAST_SPIKE_DB, 1.5 * (upper - lower));
  }

  private void include(double height) {
    drawn.accept(height);
    panel.up.set(
        "range",
        Json.tree(List.of(drawn.getMin() - 0.7 * spacing, drawn.getMax() + 0.7 * spacing)));
  }

  private void label(double height, String text) {
    include(height);
    if (labelled.add(text)) {
      panel.up.withArrayProperty("tickvals").add(height);
      panel.up.withArrayProperty("ticktext").add(text);
    }
  }

  /** Draws what is on the scale with {@code pen}, and the rest in the rows above and below it. */
  public void series(String name, Chart.Pen pen, List<Mark> marks) {
    Predicate<Grade> above = grade -> grade.kind() == Grade.Kind.EXACT || isSpike(grade);
    marks(name, pen, only(marks, grade -> grade.kind() == Grade.Kind.NUMBER && !isSpike(grade)));
    Chart.Pen up = Chart.Pen.marks(pen.colour(), "triangle-up", 7);
    ObjectNode exact = panel.draw("", up, dots(name, only(marks, above)));
    exact.put("legendgroup", Chart.text(name));
    Chart.Pen down = Chart.Pen.marks(Palette.ALARM, "triangle-down", 9);
    panel.draw("", down, dots(name, only(marks, grade -> grade.kind() == Grade.Kind.BROKEN)));
  }

  /** Draws every mark with {@code pen}, whatever its row. */
  public void marks(String name, Chart.Pen pen, List<Mark> marks) {
    panel.draw(name, pen, dots(name, marks));
  }

  /** As {@link #marks}, but they show only once the reader has clicked on their name. */
  public void onRequest(String name, Chart.Pen pen, List<Mark> marks) {
    List<Mark> measured = only(marks, grade -> grade.kind() != Grade.Kind.UNMEASURED);
    panel.draw(name, pen, dots("SQNR", measured)).put("visible", "legendonly");
  }

  /** A dashed line at one level. */
  public void level(String name, double decibels, double from, double to) {
    panel.draw(
        name,
        Chart.Pen.line(Palette.INK, 1).dashed(),
        List.of(new Chart.Dot(from, decibels), new Chart.Dot(to, decibels)));
  }

  private static List<Mark> only(List<Mark> marks, Predicate<Grade> test) {
    return marks.stream().filter(mark -> test.test(mark.grade())).toList();
  }

  private boolean isSpike(Grade grade) {
    return hasSpikes && grade.kind() == Grade.Kind.NUMBER && grade.decibels() > high;
  }

  private List<Chart.Dot> dots(String series, List<Mark> marks) {
    var dots = new ArrayList<Chart.Dot>();
    for (Mark mark : marks) {
      var hover = new ArrayList<>(mark.place());
      hover.add(series + ": " + mark.grade());
      dots.add(new Chart.Dot(mark.x(), place(mark.grade()), hover));
    }
    return dots;
  }

  /** The height of an SQNR. If that is in a row beside the scale, the row gets its label. */
  private double place(Grade grade) {
    return switch (grade.kind()) {
      case NUMBER ->
          isSpike(grade)
              ? row(high + 1.6 * spacing, "over " + Numbers.brief(high))
              : grade.decibels();
      case EXACT -> row(high + (hasSpikes ? 2.8 : 1.6) * spacing, "exact");
      case BROKEN -> row(low - 1.5 * spacing, "NaN, -inf");
      case UNMEASURED -> row(low - 2.7 * spacing, "none");
    };
  }

  private double row(double height, String label) {
    label(height, label);
    return height;
  }
}
