package dev.layerscope.view;

import dev.layerscope.io.Json;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.Palette;
import java.util.List;
import java.util.function.BiFunction;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Draws the cells of a heat map of SQNRs. */
final class GradeCells {
  private GradeCells() {}

  /**
   * Under the mouse, a cell shows its label, then {@code suffix} and its value. Each cell spans
   * {@code width} and {@code height} units of the axes.
   */
  static void draw(
      Chart.Panel panel,
      List<List<Grade>> rows,
      BiFunction<Integer, Integer, String> labels,
      String suffix,
      int width,
      int height) {
    for (Grade.Kind kind : Grade.Kind.values()) {
      if (rows.stream().flatMap(List::stream).anyMatch(grade -> grade.kind() == kind)) {
        ObjectNode trace = trace(rows, labels, kind);
        trace.put("x0", (width - 1) / 2.0).put("dx", width);
        trace.put("y0", (height - 1) / 2.0).put("dy", height);
        String value = kind == Grade.Kind.NUMBER ? "%{z:.1f} dB" : kind.label;
        trace.put("hovertemplate", "%{text}" + suffix + ": " + value + "<extra></extra>");
        panel.add("heatmap", "", trace);
        if (kind != Grade.Kind.NUMBER) {
          panel.key(kind.label, Chart.Pen.marks(kind.colour, "square", 12));
        }
      }
    }
  }

  /** The cells of one kind. The other cells are gaps, through which the other kinds show. */
  private static ObjectNode trace(
      List<List<Grade>> rows, BiFunction<Integer, Integer, String> labels, Grade.Kind kind) {
    boolean numbers = kind == Grade.Kind.NUMBER;
    ArrayNode cells = Json.MAPPER.createArrayNode();
    ArrayNode texts = Json.MAPPER.createArrayNode();
    for (int row = 0; row < rows.size(); row++) {
      ArrayNode rowCells = cells.addArray();
      ArrayNode rowTexts = texts.addArray();
      for (int i = 0; i < rows.get(row).size(); i++) {
        Grade grade = rows.get(row).get(i);
        boolean shown = grade.kind() == kind;
        rowCells.add(shown ? Float.valueOf(numbers ? (float) grade.decibels() : 0) : null);
        rowTexts.add(shown ? labels.apply(row, i) : "");
      }
    }
    int top = Palette.RAMP.lastKey();
    ObjectNode trace = Json.object("z", cells);
    ArrayNode colours = trace.put("zmin", 0).put("zmax", top).putArray("colorscale");
    Palette.RAMP.forEach(
        (decibels, colour) ->
            colours.addArray().add(decibels / (double) top).add(numbers ? colour : kind.colour));
    ObjectNode bar = Json.object("title", Json.object("text", "dB"), "len", 0.62, "y", 0);
    bar.put("yanchor", "bottom").put("thickness", 14).put("outlinewidth", 0);
    trace.put("showscale", numbers).set("colorbar", bar);
    return trace.set("text", texts).put("hoverongaps", false);
  }
}
