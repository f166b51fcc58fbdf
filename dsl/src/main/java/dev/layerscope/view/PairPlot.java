package dev.layerscope.view;

import com.google.common.base.Ascii;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Range;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.GradePanel;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tech.tablesaw.plotly.components.Figure;

/** Plots two reports, A and B, along the layers that both have. */
final class PairPlot {
  private final Document first;
  private final Document second;
  private final int common;
  private final DepthAxis firstAxis;
  private final DepthAxis secondAxis;

  /** The two lists have the same layers, in the same order, as each report measured them. */
  PairPlot(Document first, List<Layer> ofFirst, Document second, List<Layer> ofSecond) {
    this.first = first;
    this.second = second;
    common = ofFirst.size();
    var firstFindings = new LayerFindings(first);
    var secondFindings = new LayerFindings(second);
    List<Integer> telling =
        IntStream.range(0, common)
            .filter(
                i ->
                    !DepthAxis.isPlainReshape(ofFirst.get(i), firstFindings)
                        || !DepthAxis.isPlainReshape(ofSecond.get(i), secondFindings))
            .boxed()
            .toList();
    firstAxis = new DepthAxis(firstFindings, only(telling, ofFirst), _ -> false);
    secondAxis = new DepthAxis(secondFindings, only(telling, ofSecond), _ -> false);
  }

  private static List<Layer> only(List<Integer> positions, List<Layer> layers) {
    return positions.isEmpty() ? layers : positions.stream().map(layers::get).toList();
  }

  Figure figure() {
    String model = first.model().equals(second.model()) ? first.model() + ": " : "";
    var chart = new Chart(model + "A beside B", 640);
    String across = "Graph order: " + Numbers.count(common, "layer") + " that both have";
    Chart.Panel own = chart.panel(new Range(0, 1), new Range(0, 0.45), across, "SQNR in dB");
    Chart.Panel cumulative = chart.panel(new Range(0, 1), new Range(0.55, 1), "", "SQNR in dB");
    firstAxis.addTo(own, List.of(cumulative));
    cumulative.heading("Cumulative SQNR (higher is better)");
    own.heading("Own error");
    drawBoth(
        cumulative,
        Grade::cumulative,
        Chart.Pen.line(Palette.ORANGE, 4).dotted(5),
        Chart.Pen.line(Palette.BLUE, 1.5).dotted(3));
    drawBoth(
        own,
        (_, layer) -> Grade.own(layer),
        Chart.Pen.marks(Palette.ORANGE, "circle", 8),
        Chart.Pen.marks(Palette.BLUE, "diamond", 5));
    return chart.figure(
        Sparklines.of(
            "Cumulative SQNR in dB (higher is better)",
            List.of(
                Series.of("A", firstAxis.layers(), one -> Grade.cumulative(first, one).cell()),
                Series.of("B", secondAxis.layers(), one -> Grade.cumulative(second, one).cell()))));
  }

  private void drawBoth(
      Chart.Panel panel, BiFunction<Document, Layer, Grade> grade, Chart.Pen penA, Chart.Pen penB) {
    List<GradePanel.Mark> a = firstAxis.marks(layer -> grade.apply(first, layer));
    List<GradePanel.Mark> b = secondAxis.marks(layer -> grade.apply(second, layer));
    Stream<Grade> all = Stream.concat(a.stream(), b.stream()).map(GradePanel.Mark::grade);
    GradePanel scale =
        GradePanel.withoutSpikes(panel, all, List.of(a.getLast().grade(), b.getLast().grade()));
    scale.series(label("A", first), penA, a);
    scale.series(label("B", second), penB, b);
  }

  /** Names a report by the first thing that differs: the recipe, the target or where it ran. */
  private String label(String letter, Document document) {
    String mark =
        !first.recipe().equals(second.recipe())
            ? document.recipe()
            : !first.target().equals(second.target())
                ? document.target()
                : document.results().ranOn().id();
    return letter + ": " + Ascii.truncate(mark, 40, "…");
  }
}
