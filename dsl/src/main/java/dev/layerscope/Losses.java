package dev.layerscope;

import dev.layerscope.view.Curves;
import java.util.List;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** The loss at each step of a quantization-aware training. */
public final class Losses {
  private final String title;
  private final List<Double> losses;

  Losses(String title, List<Double> losses) {
    this.title = title;
    this.losses = losses;
  }

  /** The columns {@code step} and {@code loss}. */
  public Table table() {
    return Curves.lossTable(title, losses);
  }

  public Figure plot() {
    return Curves.losses(title, losses);
  }

  @Override
  public String toString() {
    return plot().toString();
  }
}
