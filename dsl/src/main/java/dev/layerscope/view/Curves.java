package dev.layerscope.view;

import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** The views of a training. */
public final class Curves {
  private static final int FEW_STEPS = 10;

  private Curves() {}

  /** The loss of each step. */
  public static Figure losses(String title, List<Double> losses) {
    var chart = new Chart(title, 400);
    Chart.Panel panel = chart.panel("Training step", "Loss");
    if (losses.size() <= FEW_STEPS) {
      panel.across.put("dtick", 1);
    }
    panel.draw(
        "",
        Chart.Pen.line(Palette.BLUE, 1.5).dotted(4),
        IntStream.range(0, losses.size())
            .mapToObj(
                step ->
                    new Chart.Dot(
                        step,
                        losses.get(step),
                        List.of("step " + step, "loss " + Numbers.brief(losses.get(step)))))
            .toList());
    return chart.figure(Sparklines.of(title + ": Loss", List.of(new Series("loss", losses))));
  }

  public static Table lossTable(String title, List<Double> losses) {
    return new TextTable(title)
        .addColumns(
            LongColumn.create("step", LongStream.range(0, losses.size())),
            Frames.numbers(
                "loss", Field.Format.NUMBER, losses.stream().mapToDouble(Double::doubleValue)));
  }
}
