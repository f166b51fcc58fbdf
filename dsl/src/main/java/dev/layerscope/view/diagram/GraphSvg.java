package dev.layerscope.view.diagram;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import com.google.common.xml.XmlEscapers;
import com.google.errorprone.annotations.FormatMethod;
import dev.layerscope.report.Modules;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import dev.layerscope.view.Fields;
import dev.layerscope.view.LayerCard;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.Palette;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Draws a graph as SVG. Boxes are opaque and the rest is grey, so it suits a page of any colour.
 */
public final class GraphSvg {
  /** The width of a character of any monospaced font at 12 pixels, which spares measuring text. */
  private static final double LETTER = 7.25;

  private static final int NAME_LENGTH = 44;
  private static final int TITLE_LENGTH = 90;
  private static final double LEAST_WIDTH = 700;
  private static final double HEAD = 92;

  private final StringBuilder svg = new StringBuilder();

  private GraphSvg() {}

  public static String of(FoldedGraph graph) {
    GraphLayout layout = GraphLayout.of(graph, box -> 20 + width(left(box) + "  " + right(box)));
    double width = Math.max(LEAST_WIDTH, layout.width());
    double height = HEAD + layout.height();
    var drawing = new GraphSvg();
    drawing.add(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%s' height='%s' viewBox='0 0 %1$s %2$s' font-family='DejaVu Sans Mono,Menlo,Consolas,monospace' font-size='12' role='group'>",
        width, height);
    drawing.add(
        "<text x='8' y='16' font-weight='bold' fill='%s'>%s</text>",
        Palette.INK, Ascii.truncate(graph.title(), TITLE_LENGTH, "..."));
    drawing.text(8, 33, Palette.INK, graph.subtitle());
    drawing.legend();
    drawing.add("<g transform='translate(%s %s)'>", (width - layout.width()) / 2, HEAD);
    layout.frames().forEach(drawing::frame);
    layout.routes().stream().filter(route -> route.size() > 1).forEach(drawing::arrow);
    Streams.forEachPair(graph.boxes().stream(), layout.boxes().stream(), drawing::box);
    return drawing.svg + "</g></svg>\n";
  }

  private static String left(FoldedGraph.Box box) {
    return Modules.tail(box.label(), NAME_LENGTH)
        + (box.kind().isEmpty() || box.name().endsWith("." + box.kind())
            ? ""
            : " · " + Modules.tail(box.kind(), NAME_LENGTH / 2));
  }

  private static String right(FoldedGraph.Box box) {
    String where =
        box.partition().isPresent() || Set.of("host", "input").contains(Fields.where(box.layers()))
            ? ""
            : "[" + Fields.where(box.layers()) + "] ";
    return where + box.grade() + (box.remark().isEmpty() ? "" : ", " + box.remark());
  }

  /** The width of a text in pixels. East Asian characters are twice as wide as others. */
  private static double width(String text) {
    return LETTER * text.codePoints().map(letter -> letter >= 0x2E80 ? 2 : 1).sum();
  }

  private void legend() {
    double x = 8;
    var grades = new ArrayList<>(Palette.RAMP.keySet().stream().map(Grade::of).toList());
    grades.addAll(
        List.of(Grade.of(Double.POSITIVE_INFINITY), Grade.of(Double.NaN), Grade.UNMEASURED));
    for (Grade grade : grades) {
      String label = grade.toString().replace(".0", "");
      add(
          "<rect x='%s' y='43' width='%s' height='20' fill='%s' stroke='%s'/>",
          x, width(label) + 14, fill(grade), Palette.INK);
      text(x + 7, 57, ink(grade), label);
      x += width(label) + 16;
    }
    text(
        8,
        80,
        Palette.INK,
        "A stack is a folded module, in its worst layer's colour. Dashes: the device is unmeasured.");
  }

  private void frame(GraphLayout.Frame frame) {
    GraphLayout.Area area = frame.area();
    add(
        "<rect x='%s' y='%s' width='%s' height='%s' rx='8' fill='#808080' fill-opacity='0.08' stroke='%s' stroke-opacity='0.6'/>",
        area.x(), area.y(), area.width(), area.height(), Palette.INK);
    text(area.x() + 8, area.y() + 18, Palette.INK, "npu " + frame.partition());
  }

  private void arrow(List<GraphLayout.Corner> route) {
    add(
        "<polyline points='%s' fill='none' stroke='%s' stroke-linejoin='round'/>",
        route.stream()
            .map(corner -> Numbers.fixed(corner.x(), 1) + "," + Numbers.fixed(corner.y(), 1))
            .collect(joining(" ")),
        Palette.INK);
    add(
        "<path d='M%s %s l-3.5 -6 h7 z' fill='%s'/>",
        route.getLast().x(), route.getLast().y(), Palette.INK);
  }

  private void box(FoldedGraph.Box box, GraphLayout.Area area) {
    Grade grade = box.grade();
    boolean flagged = !box.remark().isEmpty();
    add(
        "<g data-layer='%s' data-fold='%s' tabindex='0' role='button'><title>%s</title>",
        box.worst(),
        box.fold().id(),
        (box.fold().size() > 1 ? box.name() + ". Its worst layer: " : "")
            + LayerCard.title(box.worstLayer().info()));
    for (int offset = box.fold().size() > 1 ? 3 : 0; offset >= 0; offset -= 3) {
      add(
          "<rect x='%s' y='%s' width='%s' height='%s' rx='4' fill='%s' stroke='%s' stroke-width='%s' stroke-dasharray='%s'/>",
          area.x() + offset,
          area.y() + offset,
          area.width(),
          area.height(),
          fill(grade),
          flagged ? Palette.ALARM : Palette.INK,
          flagged && offset == 0 ? 3 : 1.2,
          box.layers().stream().allMatch(layer -> layer.unmeasured().isPresent()) ? "4 3" : "none");
    }
    text(area.x() + 10, area.y() + 16, ink(grade), left(box));
    add(
        "<text x='%s' y='%s' text-anchor='end' font-weight='bold' fill='%s'>%s</text></g>",
        area.x() + area.width() - 10, area.y() + 16, ink(grade), right(box));
  }

  /** An exact layer is left empty, so that the eye passes over it. */
  private static String fill(Grade grade) {
    return grade.kind() == Grade.Kind.EXACT ? "transparent" : grade.fill();
  }

  private static String ink(Grade grade) {
    return grade.kind() == Grade.Kind.EXACT ? Palette.INK : grade.ink();
  }

  private void text(double x, double y, String colour, String text) {
    add("<text x='%s' y='%s' fill='%s'>%s</text>", x, y, colour, text);
  }

  /** Every value is escaped. */
  @FormatMethod
  private void add(String form, Object... values) {
    Object[] safe = Stream.of(values).map(GraphSvg::escape).toArray();
    svg.append(String.format(form.replace('\'', '"'), safe)).append('\n');
  }

  private static String escape(Object value) {
    return value instanceof Double number
        ? Numbers.fixed(number, 1)
        : XmlEscapers.xmlAttributeEscaper().escape(Terminal.join(List.of(value.toString())));
  }
}
