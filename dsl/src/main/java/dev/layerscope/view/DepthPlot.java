package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Range;
import dev.layerscope.finding.FindingData;
import dev.layerscope.report.Document;
import dev.layerscope.report.Pair;
import dev.layerscope.report.Ranking;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Suggestions;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.GradePanel;
import dev.layerscope.view.chart.LayerAxis;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import tech.tablesaw.plotly.components.Figure;

/** Plots along the depth of the graph. */
public final class DepthPlot {
  private static final int DENSE_LAYERS = 150;

  private final Document document;
  private final List<Layer> layers;
  private final List<FindingData> findings;
  private final double dotSize;
  private final List<Series> printed = new ArrayList<>();

  private DepthPlot(Document document) {
    this.document = document;
    layers = document.layers();
    findings = document.findings().stream().limit(Overview.MOST_FINDINGS).toList();
    dotSize = layers.size() > DENSE_LAYERS ? 4 : 6;
  }

  /** Plots the cumulative error at each layer and, below it, the error that each adds itself. */
  public static Figure deviations(Document document) {
    if (!document.isListing()) {
      return new DepthPlot(document).deviations();
    }
    if (document.layers().stream().allMatch(layer -> layer.range().isEmpty())) {
      throw new LayerscopeException(
          "There is nothing to plot: the dump's tensors are not at hand. Add the debug buffer.");
    }
    return columns(document, List.of("D lowest", "D highest"));
  }

  private Figure deviations() {
    var chart = new Chart(document.title(), 680);
    Chart.Panel own =
        chart.panel(new Range(0, 1), new Range(0, 0.45), across(document), "SQNR in dB");
    Chart.Panel cumulative = chart.panel(new Range(0, 1), new Range(0.55, 1), "", "SQNR in dB");
    LayerAxis.label(own.across, Lists.transform(layers, Layer::info));
    cumulative.follow(own);
    addCumulative(cumulative);
    addOwn(own);
    List<String> names = Lists.transform(layers, Layer::name);
    for (int i = 0; i < findings.size(); i++) {
      int at = names.indexOf(findings.get(i).at().name());
      if (at >= 0) {
        cumulative.flag(at, (i + 1) + ". " + findings.get(i).cause(), i, 2 * at > layers.size());
        own.flag(at, "", 0, false);
      }
    }
    return chart.figure(
        Sparklines.of(document.title() + ": SQNR in dB (higher is better)", printed));
  }

  private void addCumulative(Chart.Panel panel) {
    panel.heading("Cumulative error: what has gathered so far (higher is better)");
    Goal goal = document.goal();
    Optional<Grade> aim = Optional.of(Grade.of(goal.least())).filter(_ -> goal.metric().isEmpty());
    Stream<Grade> grades =
        Pair.in(document).stream().flatMap(pair -> layers.stream().map(cumulative(pair)));
    var scale = new GradePanel(panel, Stream.concat(aim.stream(), grades), findings.size());
    for (Pair pair : Pair.in(document)) {
      Chart.Pen pen =
          switch (pair) {
            // F-D mostly lies on F-Q, which is drawn first and wider so that both show.
            case QUANTIZED ->
                document.hasDevice()
                    ? Chart.Pen.line(Palette.UNDERLAY, 7).dotted(1)
                    : Chart.Pen.line(Palette.ORANGE, 2).dotted(dotSize);
            case QUANTIZED_TO_DEVICE ->
                Chart.Pen.line(Palette.GREEN, 1.5).dashed().dotted(dotSize - 2);
            case DEVICE -> Chart.Pen.line(Palette.BLUE, 2).dotted(dotSize - 1);
          };
      add(scale, pair.name(document), pair.meaning(), pen, cumulative(pair));
    }
    aim.ifPresent(least -> scale.level("goal", least.decibels(), 0, layers.size() - 1));
  }

  private static Function<Layer, Grade> cumulative(Pair pair) {
    return layer -> Grade.of(pair.of(layer.deviations()));
  }

  private void addOwn(Chart.Panel panel) {
    panel.heading("Own error: what each layer adds (the lowest are the causes)");
    Function<Layer, Grade> recipe = layer -> Grade.of(Ranking.recipeError(layer));
    Function<Layer, Grade> device =
        layer -> layer.deviceError().map(error -> Grade.of(error.sqnr())).orElse(Grade.UNMEASURED);
    var scale =
        new GradePanel(
            panel, Stream.concat(layers.stream().map(recipe), layers.stream().map(device)), 0);
    if (document.hasDevice()) {
      add(
          scale,
          "device's own error",
          "",
          Chart.Pen.marks(Palette.SKY, "diamond", dotSize),
          device);
    }
    add(
        scale,
        "recipe's own error",
        "",
        Chart.Pen.marks(Palette.PINK, "circle", dotSize + 2),
        recipe);
    scale.marks(
        "device beyond its limits",
        Chart.Pen.marks(Palette.ALARM, "x", 11),
        where(layer -> layer.alarm().isPresent(), device));
    scale.marks(
        "device unmeasured",
        Chart.Pen.marks(Palette.INK, "square-open", dotSize),
        where(layer -> layer.unmeasured().isPresent(), _ -> Grade.UNMEASURED));
  }

  private List<GradePanel.Mark> where(Predicate<Layer> test, Function<Layer, Grade> grade) {
    return GradePanel.along(layers, grade).stream()
        .filter(mark -> test.test(layers.get((int) mark.x())))
        .toList();
  }

  private void add(
      GradePanel scale, String name, String meaning, Chart.Pen pen, Function<Layer, Grade> grade) {
    scale.series(
        meaning.isEmpty() ? name : name + ", " + meaning, pen, GradePanel.along(layers, grade));
    printed.add(Series.of(name, layers, layer -> printedValue(grade.apply(layer))));
  }

  private static double printedValue(Grade grade) {
    return grade.kind() == Grade.Kind.EXACT ? Double.POSITIVE_INFINITY : grade.cell();
  }

  static String across(Document document) {
    return "Graph order: " + document.subtitle();
  }

  /** Any numeric columns of the table of layers. */
  public static Figure columns(Document document, List<String> names) {
    List<Layer> layers = document.layers();
    List<Series> series = names.stream().map(name -> series(document, name)).toList();
    var chart = new Chart(document.title(), 500);
    Chart.Panel panel = chart.panel(across(document), String.join(", ", names));
    LayerAxis.label(panel.across, Lists.transform(layers, Layer::info));
    DoubleSummaryStatistics range =
        series.stream().flatMapToDouble(Series::finite).summaryStatistics();
    double low = range.getCount() == 0 ? 0 : range.getMin();
    double high = range.getCount() == 0 ? 1 : range.getMax();
    double margin = 0.08 * (high > low ? high - low : 1);
    for (Series one : series) {
      panel.draw(
          one.name(),
          Chart.Pen.line(Palette.series(series.indexOf(one)), 1.5).dotted(4),
          dots(layers, one, value -> value));
      panel.draw(
          "inf",
          Chart.Pen.marks(Palette.INK, "triangle-up", 7),
          dots(
              layers,
              one,
              value -> value == Double.POSITIVE_INFINITY ? high + margin : Double.NaN));
      panel.draw(
          "-inf",
          Chart.Pen.marks(Palette.ALARM, "triangle-down", 9),
          dots(
              layers, one, value -> value == Double.NEGATIVE_INFINITY ? low - margin : Double.NaN));
    }
    return chart.figure(Sparklines.of(document.title() + ": " + String.join(", ", names), series));
  }

  /** A dot for each layer, at the height that {@code height} gives for the layer's value. */
  private static List<Chart.Dot> dots(
      List<Layer> layers, Series series, DoubleUnaryOperator height) {
    var dots = new ArrayList<Chart.Dot>();
    for (int i = 0; i < layers.size(); i++) {
      double value = series.values().get(i);
      String text = series.name() + ": " + Numbers.brief(value);
      dots.add(
          new Chart.Dot(
              i, height.applyAsDouble(value), LayerAxis.hover(layers.get(i).info(), text)));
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
