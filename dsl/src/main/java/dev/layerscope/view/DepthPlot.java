package dev.layerscope.view;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Range;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.report.Pair;
import dev.layerscope.report.Ranking;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.GradePanel;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.Stream;
import tech.tablesaw.plotly.components.Figure;

/** A report's main plot: the findings, the cumulative error and the own error along the graph. */
public final class DepthPlot {
  private static final int DENSE_LAYERS = 150;
  private static final int VERY_DENSE_LAYERS = 1000;

  // Heights in pixels. The margins hold the title, the axis' labels and the legend.
  private static final int PANEL = 215;
  private static final int GAP = 40;
  private static final int FINDING_ROW = 32;
  private static final int MARGINS = 250;

  private final Document document;
  private final LayerFindings findings;
  private final DepthAxis axis;
  private final List<Layer> layers;
  private final double dotSize;
  private final List<Series> printed = new ArrayList<>();

  private DepthPlot(Document document) {
    this.document = document;
    findings = new LayerFindings(document);
    axis =
        new DepthAxis(
            findings, document.layers(), layer -> DepthAxis.isPlainReshape(layer, findings));
    layers = axis.layers();
    dotSize = layers.size() > VERY_DENSE_LAYERS ? 2.5 : layers.size() > DENSE_LAYERS ? 4 : 6;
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
    return ColumnPlot.of(document, List.of("D lowest", "D highest"));
  }

  private Figure deviations() {
    int rows = FINDING_ROW * findings.numbers().size();
    int height = 2 * PANEL + GAP + (rows == 0 ? 0 : GAP + rows);
    var chart = new Chart(document.title(), height + MARGINS);
    var width = new Range(0, 1);
    Chart.Panel own =
        chart.panel(width, share(0, PANEL, height), DepthAxis.title(document), "SQNR in dB");
    Chart.Panel cumulative =
        chart.panel(width, share(PANEL + GAP, PANEL, height), "", "SQNR in dB");
    var above = new ArrayList<>(List.of(cumulative));
    addCumulative(cumulative);
    addOwn(own);
    if (rows > 0) {
      above.add(chart.panel(width, share(height - rows, rows, height), "", ""));
      addFindings(above.getLast());
    }
    axis.addTo(own, above);
    return chart.figure(
        Sparklines.of(document.title() + ": SQNR in dB (higher is better)", printed));
  }

  private static Range share(int bottom, int pixels, double whole) {
    return new Range(bottom / whole, (bottom + pixels) / whole);
  }

  /** A row for each finding, with a mark at each of its layers. */
  private void addFindings(Chart.Panel panel) {
    panel.heading("The layers of each finding");
    panel.up.put("visible", false).put("showgrid", false).put("fixedrange", true);
    panel.up.set("range", Json.tree(List.of(findings.numbers().size() + 0.25, 0.25)));
    for (int number : findings.numbers()) {
      List<Chart.Dot> dots =
          axis.marks(layer -> findings.has(number, layer), Grade::own).stream()
              .map(mark -> new Chart.Dot(mark.x(), number, mark.place()))
              .toList();
      String colour = FindingText.of(document, number).colour();
      panel.draw("", Chart.Pen.marks(colour, "square", dotSize + 3), dots);
      panel.rowLabel(number, findings.label(number) + ", " + Numbers.count(dots.size(), "layer"));
    }
  }

  private void addCumulative(Chart.Panel panel) {
    panel.heading("Cumulative SQNR (higher is better)");
    Goal goal = document.goal();
    OptionalDouble aim =
        goal.metric().isEmpty() ? OptionalDouble.of(goal.least()) : OptionalDouble.empty();
    Stream<Grade> grades =
        Pair.in(document).stream().flatMap(pair -> layers.stream().map(cumulative(pair)));
    List<Grade> kept = List.of(Grade.of(aim), Grade.cumulative(document, layers.getLast()));
    GradePanel scale = GradePanel.withoutSpikes(panel, grades, kept);
    for (Pair pair : Pair.in(document)) {
      Chart.Pen pen =
          switch (pair) {
            // F-D mostly lies on F-Q, which is drawn first and wider so that both show.
            case QUANTIZED ->
                document.hasDevice()
                    ? Chart.Pen.line(Palette.UNDERLAY, dotSize + 1).dotted(1)
                    : Chart.Pen.line(Palette.ORANGE, dotSize / 3).dotted(dotSize);
            case QUANTIZED_TO_DEVICE ->
                Chart.Pen.line(Palette.GREEN, dotSize / 4).dashed().dotted(dotSize - 2);
            case DEVICE -> Chart.Pen.line(Palette.BLUE, dotSize / 3).dotted(dotSize - 1);
          };
      add(scale, pair.name(document), pair.meaning(), pen, cumulative(pair));
    }
    aim.ifPresent(least -> scale.level("goal", least, 0, layers.size() - 1));
    scale.onRequest(
        "reshapes (click to show)",
        Chart.Pen.marks(Palette.INK, "circle", dotSize),
        axis.hiddenMarks(cumulative(Pair.overall(document))));
  }

  private static Function<Layer, Grade> cumulative(Pair pair) {
    return layer -> Grade.of(pair.of(layer.deviations()));
  }

  private void addOwn(Chart.Panel panel) {
    panel.heading("Own error (the lowest are the causes)");
    Function<Layer, Grade> recipe = layer -> Grade.of(Ranking.recipeError(layer));
    Function<Layer, Grade> device =
        layer -> layer.deviceError().map(error -> Grade.of(error.sqnr())).orElse(Grade.UNMEASURED);
    GradePanel scale =
        GradePanel.ofLowest(
            panel, Stream.concat(layers.stream().map(recipe), layers.stream().map(device)));
    if (document.hasDevice()) {
      Chart.Pen pen = Chart.Pen.marks(Palette.SKY, "diamond", dotSize);
      add(scale, "device's own error", "", pen, device);
    }
    Chart.Pen pen = Chart.Pen.marks(Palette.PINK, "circle", dotSize + 1);
    add(scale, "recipe's own error", "", pen, recipe);
    scale.marks(
        "layer of a finding",
        Chart.Pen.marks(Palette.ALARM, "circle-open", 2 * dotSize + 1),
        axis.marks(findings::has, Grade::own));
    scale.marks(
        "device beyond its limits",
        Chart.Pen.marks(Palette.ALARM, "x", 11),
        axis.marks(layer -> layer.alarm().isPresent(), device));
    scale.marks(
        "device unmeasured",
        Chart.Pen.marks(Palette.INK, "square-open", dotSize),
        axis.marks(layer -> layer.unmeasured().isPresent(), _ -> Grade.UNMEASURED));
  }

  private void add(
      GradePanel scale, String name, String meaning, Chart.Pen pen, Function<Layer, Grade> grade) {
    scale.series(meaning.isEmpty() ? name : name + ", " + meaning, pen, axis.marks(grade));
    printed.add(Series.of(name, layers, layer -> printedValue(grade.apply(layer))));
  }

  private static double printedValue(Grade grade) {
    return grade.kind() == Grade.Kind.EXACT ? Double.POSITIVE_INFINITY : grade.cell();
  }
}
