package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Suggestions;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import tech.tablesaw.plotly.components.Figure;

/** Plots numeric columns of the table of layers along the graph, with a dot for every row. */
public final class ColumnPlot {
  private ColumnPlot() {}

  public static Figure of(Document document, List<String> names) {
    List<Series> series = names.stream().map(name -> series(document, name)).toList();
    var chart = new Chart(document.title(), 520);
    Chart.Panel panel = chart.panel(DepthAxis.title(document), String.join(", ", names));
    var axis = new DepthAxis(new LayerFindings(document), document.layers(), _ -> false);
    axis.addTo(panel, List.of());
    DoubleSummaryStatistics range =
        series.stream().flatMapToDouble(Series::finite).summaryStatistics();
    double low = range.getCount() == 0 ? 0 : range.getMin();
    double high = range.getCount() == 0 ? 1 : range.getMax();
    double margin = 0.08 * (high > low ? high - low : 1);
    for (Series one : series) {
      panel.draw(
          one.name(),
          Chart.Pen.line(Palette.series(series.indexOf(one)), 1.5).dotted(4),
          dots(axis, one, value -> value));
      panel.draw(
          "inf",
          Chart.Pen.marks(Palette.INK, "triangle-up", 7),
          dots(axis, one, value -> value == Double.POSITIVE_INFINITY ? high + margin : Double.NaN));
      panel.draw(
          "-inf",
          Chart.Pen.marks(Palette.ALARM, "triangle-down", 9),
          dots(axis, one, value -> value == Double.NEGATIVE_INFINITY ? low - margin : Double.NaN));
    }
    return chart.figure(Sparklines.of(document.title() + ": " + String.join(", ", names), series));
  }

  /** A dot for each layer, at the height that {@code height} gives for the layer's value. */
  private static List<Chart.Dot> dots(DepthAxis axis, Series series, DoubleUnaryOperator height) {
    var dots = new ArrayList<Chart.Dot>();
    for (Layer layer : axis.layers()) {
      double value = series.values().get(dots.size());
      var hover = new ArrayList<>(axis.hover(layer));
      hover.add(series.name() + ": " + Numbers.brief(value));
      dots.add(new Chart.Dot(dots.size(), height.applyAsDouble(value), hover));
    }
    return dots;
  }

  private static Series series(Document document, String name) {
    List<Field> numeric =
        Fields.of(document).stream().filter(field -> field.format() != Field.Format.TEXT).toList();
    for (Field field : numeric) {
      if (field.name().equalsIgnoreCase(name)) {
        return Series.of(
            field.name(),
            document.layers(),
            layer -> ((Number) field.of(layer).orElse(Double.NaN)).doubleValue());
      }
    }
    throw new LayerscopeException(
        "There is no numeric column '%s'. The nearest are: %s."
            .formatted(name, Suggestions.nearest(name, Lists.transform(numeric, Field::name))));
  }
}
