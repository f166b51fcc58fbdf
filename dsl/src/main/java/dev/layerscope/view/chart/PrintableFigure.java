package dev.layerscope.view.chart;

import java.util.List;
import org.jspecify.annotations.Nullable;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.HoverLabel;
import tech.tablesaw.plotly.components.Layout;
import tech.tablesaw.plotly.traces.Trace;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A figure that a terminal can show, and that has panels and notes, which Tablesaw's builders lack.
 */
final class PrintableFigure extends Figure {
  private final Layout outline;
  private final ObjectNode layout;
  private final String text;

  record JsonTrace(JsonNode json) implements Trace {
    @Override
    public String asJavascript(int index) {
      return "var trace" + index + " = " + json + ";";
    }

    @Override
    public @Nullable HoverLabel hoverLabel() {
      return null;
    }

    @Override
    public String name() {
      return json.path("name").asString("");
    }

    @Override
    public boolean showLegend() {
      return json.path("showlegend").asBoolean(true);
    }
  }

  /** {@code outline} is what Tablesaw can say of {@code layout}. */
  PrintableFigure(Layout outline, ObjectNode layout, List<ObjectNode> traces, String text) {
    super(outline, traces.stream().map(JsonTrace::new).toArray(Trace[]::new));
    this.outline = outline;
    this.layout = layout;
    this.text = text;
  }

  ObjectNode layout() {
    return layout.deepCopy();
  }

  /** Whether nobody has called {@code setLayout}. */
  boolean hasOwnLayout() {
    return outline.equals(getLayout());
  }

  @Override
  protected String plotFunction(String target) {
    return "layout = " + Plotly.of(this).get("layout") + ";\n" + super.plotFunction(target);
  }

  @Override
  public String toString() {
    return text;
  }
}
