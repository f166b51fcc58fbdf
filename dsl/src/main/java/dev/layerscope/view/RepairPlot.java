package dev.layerscope.view;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Numbers;
import dev.layerscope.repair.Point;
import java.util.List;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Layout;
import tech.tablesaw.plotly.components.Line;
import tech.tablesaw.plotly.components.Marker;
import tech.tablesaw.plotly.traces.ScatterTrace;
import tech.tablesaw.plotly.traces.Trace;

/** A repair's curve of accuracy against cost. */
public final class RepairPlot {
  private RepairPlot() {}

  public static Figure of(RepairDocument repair) {
    List<Point> points =
        repair.outcome().curve().stream()
            .filter(point -> Double.isFinite(point.accuracy()))
            .toList();
    if (points.isEmpty()) {
      throw new LayerscopeException(
          "This repair promoted no module, so it has no curve of accuracy against cost. See its fixes().");
    }
    double goal = repair.after().diagnosis().goal().least();
    double[] ends = {points.getFirst().cost(), points.getLast().cost()};
    List<Trace> traces =
        List.of(
            trace(
                    "modules promoted, costliest first",
                    points,
                    ScatterTrace.Mode.LINE_AND_MARKERS,
                    "#0072B2",
                    6)
                .line(Line.builder().color("#0072B2").width(1.5).build())
                .build(),
            trace(
                    "chosen",
                    points.stream().filter(Point::chosen).toList(),
                    ScatterTrace.Mode.MARKERS,
                    "#009E73",
                    14)
                .build(),
            ScatterTrace.builder(ends, new double[] {goal, goal})
                .name("goal")
                .showLegend(true)
                .mode(ScatterTrace.Mode.LINE)
                .marker(Marker.builder().color("#888888").build())
                .line(Line.builder().color("#888888").width(1).build())
                .build());
    Layout layout =
        Plots.layout(
            repair.title(),
            "Bytes of weights and activations, relative to before",
            repair.accuracy() + ", on calibration samples");
    return new PrintableFigure(layout, traces, RepairViews.curve(repair).toString());
  }

  private static ScatterTrace.ScatterBuilder trace(
      String name, List<Point> points, ScatterTrace.Mode mode, String colour, int size) {
    return ScatterTrace.builder(
            points.stream().mapToDouble(Point::cost).toArray(),
            points.stream().mapToDouble(Point::accuracy).toArray())
        .name(name)
        .showLegend(true)
        .text(
            points.stream()
                .map(point -> Numbers.count(point.promotions(), "promotion"))
                .toArray(String[]::new))
        .mode(mode)
        .marker(Marker.builder().color(colour).size(size).build());
  }
}
