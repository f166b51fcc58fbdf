package dev.layerscope.view;

import java.util.List;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Layout;
import tech.tablesaw.plotly.traces.Trace;

/** A figure that a terminal can show. */
final class PrintableFigure extends Figure {
  private final String text;

  PrintableFigure(Layout layout, List<Trace> traces, String text) {
    super(layout, traces.toArray(Trace[]::new));
    this.text = text;
  }

  @Override
  public String toString() {
    return text;
  }
}
