package dev.layerscope.view;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Line;
import tech.tablesaw.plotly.components.Marker;
import tech.tablesaw.plotly.traces.ScatterTrace;
import tech.tablesaw.plotly.traces.Trace;

/** Plain figures of a few series over the numbers from 0. */
public final class Curves {
  private static final List<String> COLOURS = List.of("#0072B2", "#E69F00");

  private Curves() {}

  /** The loss of each step of a training. */
  public static Figure losses(String title, List<Double> losses) {
    return figure(
        title, "Training step", "Loss", Map.of("loss", losses), true, step -> "step " + step);
  }

  public static Table lossTable(String title, List<Double> losses) {
    return new TextTable(title)
        .addColumns(
            LongColumn.create("step", LongStream.range(0, losses.size())),
            Frames.numbers(
                "loss", Field.Format.NUMBER, losses.stream().mapToDouble(Double::doubleValue)));
  }

  static Figure figure(
      String title,
      String across,
      String up,
      Map<String, List<Double>> values,
      boolean lines,
      IntFunction<String> label) {
    var series = new ArrayList<Series>();
    values.forEach(
        (name, own) ->
            series.add(new Series(name, own, lines, COLOURS.get(series.size() % COLOURS.size()))));
    List<Trace> traces =
        series.stream()
            .<Trace>map(
                one -> {
                  int[] shown =
                      IntStream.range(0, one.values().size())
                          .filter(i -> Double.isFinite(one.values().get(i)))
                          .toArray();
                  return ScatterTrace.builder(
                          IntStream.of(shown).asDoubleStream().toArray(), one.finite().toArray())
                      .name(one.name())
                      .showLegend(true)
                      .text(IntStream.of(shown).mapToObj(label).toArray(String[]::new))
                      .mode(lines ? ScatterTrace.Mode.LINE_AND_MARKERS : ScatterTrace.Mode.MARKERS)
                      .marker(Marker.builder().color(one.colour()).size(lines ? 3 : 8).build())
                      .line(Line.builder().color(one.colour()).width(1.5).build())
                      .build();
                })
            .toList();
    return new PrintableFigure(
        Plots.layout(title, across, up), traces, Sparklines.of(title + ": " + up, series));
  }
}
