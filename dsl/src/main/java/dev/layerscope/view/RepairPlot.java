package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.repair.CurvePoint;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Palette;
import java.util.List;
import tech.tablesaw.plotly.components.Figure;

/** A repair's curve of accuracy against cost. */
public final class RepairPlot {
  private RepairPlot() {}

  public static Figure of(RepairDocument repair) {
    List<CurvePoint> points =
        repair.outcome().curve().stream()
            .filter(point -> Double.isFinite(point.accuracy()))
            .toList();
    if (points.isEmpty()) {
      throw new LayerscopeException(
          "This repair promoted no module, so it has no curve of accuracy against cost. See its fixes().");
    }
    double goal = repair.figure(repair.after().goal().least());
    var chart = new Chart(repair.title(), 440);
    Chart.Panel panel =
        chart.panel(
            "Bytes of weights and activations, relative to before",
            repair.accuracy() + ", on held-out samples");
    panel.draw(
        "recipes that were tried",
        Chart.Pen.line(Palette.BLUE, 1.5).dotted(6),
        Lists.transform(points, point -> dot(repair, point)));
    panel.draw(
        "chosen",
        Chart.Pen.marks(Palette.ORANGE, "diamond", 14),
        points.stream().filter(CurvePoint::chosen).map(point -> dot(repair, point)).toList());
    panel.draw(
        "goal",
        Chart.Pen.line(Palette.INK, 1).dashed(),
        List.of(
            new Chart.Dot(points.getFirst().cost(), goal),
            new Chart.Dot(points.getLast().cost(), goal)));
    return chart.figure(RepairViews.curve(repair).toString());
  }

  private static Chart.Dot dot(RepairDocument repair, CurvePoint point) {
    double figure = repair.figure(point.accuracy());
    String promotions = Numbers.count(point.promotions(), "promotion");
    String result =
        Numbers.brief(figure) + " at " + Numbers.brief(point.cost()) + " times the bytes";
    return new Chart.Dot(point.cost(), figure, List.of(promotions, result));
  }
}
