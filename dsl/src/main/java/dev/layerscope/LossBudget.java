package dev.layerscope;

import dev.layerscope.view.BudgetViews;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/**
 * The noise of a report's worst output, split into shares. In each frame they sum to 1, with the
 * remainder in the last row.
 */
public final class LossBudget {
  private final BudgetViews views;

  LossBudget(BudgetViews views) {
    this.views = views;
  }

  /** The columns {@code cause} and {@code share}, and the SQNR that each share amounts to. */
  public Table byCause() {
    return views.byCause();
  }

  /** As {@link #byCause}, for modules. The noisiest are divided into those inside them. */
  public Table byModule() {
    return views.byModule();
  }

  /** The share that no cause accounts for, from 0 to 1. */
  public double remainder() {
    return views.budget().remainder();
  }

  /** Both splits, as bars. */
  public Figure plot() {
    return views.plot();
  }

  @Override
  public String toString() {
    return views.toString();
  }
}
