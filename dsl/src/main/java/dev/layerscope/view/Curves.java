package dev.layerscope.view;

import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.ArrayList;
import java.util.List;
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
    var dots = new ArrayList<Chart.Dot>();
    for (int step = 0; step < losses.size(); step++) {
      double loss = losses.get(step);
      dots.add(new Chart.Dot(step, loss, List.of("step " + step, "loss " + Numbers.brief(loss))));
    }
    panel.draw("", Chart.Pen.line(Palette.BLUE, 1.5).dotted(4), dots);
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
