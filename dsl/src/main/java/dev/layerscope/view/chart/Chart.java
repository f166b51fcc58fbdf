package dev.layerscope.view.chart;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Range;
import dev.layerscope.io.Json;
import dev.layerscope.text.Terminal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Layout;
import tools.jackson.databind.node.ObjectNode;

/** Builds a figure of one or more panels. It has no background, and so suits any theme. */
public final class Chart {
  private static final int TITLE_LENGTH = 100;
  private static final String TRANSPARENT = "rgba(0,0,0,0)";
  private static final Pattern MARKUP = Pattern.compile("[<>&'\"$\\\\\\p{Cc}]");

  private final String title;
  private final ObjectNode layout;
  private final List<ObjectNode> traces = new ArrayList<>();
  private final Set<String> inLegend = new HashSet<>();
  private int panels;

  /** A point, and the lines that show when the mouse is over it. */
  public record Dot(double x, double y, List<String> hover) {
    public Dot(double x, double y) {
      this(x, y, List.of());
    }
  }

  /** How points are drawn. A size or a width of 0 leaves out the marks or the line. */
  public record Pen(String colour, String symbol, double size, double width, String dash) {
    public static Pen line(String colour, double width) {
      return new Pen(colour, "circle", 0, width, "solid");
    }

    public static Pen marks(String colour, String symbol, double size) {
      return new Pen(colour, symbol, size, 0, "solid");
    }

    public Pen dotted(double dots) {
      return new Pen(colour, symbol, dots, width, dash);
    }

    public Pen dashed() {
      return new Pen(colour, symbol, size, width, "dash");
    }

    private ObjectNode marker() {
      return Json.object("color", colour, "symbol", symbol, "size", size);
    }
  }

  public Chart(String title, int height) {
    this.title = Ascii.truncate(title, TITLE_LENGTH, "...");
    ObjectNode heading = Json.object("text", text(this.title), "x", 0.01, "xanchor", "left");
    heading.set("font", Json.object("size", 15));
    layout = Json.object("title", heading, "height", height);
    layout.set("margin", Json.object("l", 70, "r", 20, "t", 64, "b", 55));
    layout.set("font", Json.object("color", Palette.INK, "size", 12));
    layout.put("paper_bgcolor", TRANSPARENT).put("plot_bgcolor", TRANSPARENT);
    ObjectNode modebar = layout.putObject("modebar").put("bgcolor", TRANSPARENT);
    modebar.put("color", Palette.INK).put("activecolor", Palette.BLUE);
    layout.put("hovermode", "closest").put("showlegend", true);
    // Under the panels, a legend takes none of their width, and wraps on a narrow page.
    ObjectNode legend = layout.putObject("legend").put("orientation", "h").put("maxheight", 1);
    legend.put("x", 0.01).put("xref", "container").put("xanchor", "left");
    legend.put("y", 0).put("yref", "container").put("yanchor", "bottom");
    legend.put("traceorder", "normal");
  }

  /** A panel that fills the chart. */
  public Panel panel(String across, String up) {
    return panel(new Range(0, 1), new Range(0, 1), across, up);
  }

  /** A panel over these shares of the width and of the height, from the lower left corner. */
  public Panel panel(Range width, Range height, String across, String up) {
    String id = ++panels == 1 ? "" : String.valueOf(panels);
    var panel = new Panel(id, axis(width, "y" + id, across), axis(height, "x" + id, up));
    layout.set("xaxis" + id, panel.across);
    layout.set("yaxis" + id, panel.up);
    return panel;
  }

  private static ObjectNode axis(Range domain, String anchor, String title) {
    ObjectNode label =
        Json.object("text", text(title), "font", Json.object("size", 12), "standoff", 8);
    return Json.object("domain", List.of(domain.low(), domain.high()), "anchor", anchor)
        .set("title", label)
        .put("gridcolor", Palette.GRID)
        .put("zeroline", false)
        .put("automargin", true)
        .put("tickformat", ".6~g");
  }

  /** The finished figure, which a terminal shows as {@code text}. */
  public Figure figure(String text) {
    // Tablesaw escapes the HTML in a title, but not what would end a JavaScript string.
    Layout outline = Layout.builder(title.replaceAll("[\\\\\\p{Cc}]", " ")).build();
    return new PrintableFigure(outline, layout, traces, Terminal.join(text.lines().toList()));
  }

  /** Escapes text, which Plotly reads as HTML and as TeX, and Tablesaw pastes into a script. */
  public static String text(String raw) {
    return MARKUP.matcher(raw).replaceAll(found -> escape(found.group().charAt(0)));
  }

  private static String escape(char character) {
    return Character.isISOControl(character) ? " " : "&#" + (int) character + ";";
  }

  static String lines(List<String> lines) {
    return lines.stream().filter(line -> !line.isEmpty()).map(Chart::text).collect(joining("<br>"));
  }

  /** A pair of axes, and what is drawn in them. */
  public final class Panel {
    public final ObjectNode across;
    public final ObjectNode up;
    private final String id;

    private Panel(String id, ObjectNode across, ObjectNode up) {
      this.id = id;
      this.across = across;
      this.up = up;
    }

    /**
     * Adds a trace. Traces of one name share an entry in the legend, and those without have none.
     */
    @CanIgnoreReturnValue
    public ObjectNode add(String type, String name, ObjectNode trace) {
      traces.add(
          trace
              .put("type", type)
              .put("name", text(name))
              .put("legendgroup", text(name))
              .put("showlegend", !name.isEmpty() && inLegend.add(name))
              .put("xaxis", "x" + id)
              .put("yaxis", "y" + id));
      return trace;
    }

    /** Draws those of the points that are finite, and returns the trace for finer settings. */
    @CanIgnoreReturnValue
    public ObjectNode draw(String name, Pen pen, List<Dot> points) {
      List<Dot> dots =
          points.stream()
              .filter(dot -> Double.isFinite(dot.x()) && Double.isFinite(dot.y()))
              .toList();
      ObjectNode trace =
          Json.object(
              "x", Lists.transform(dots, dot -> (float) dot.x()),
              "y", Lists.transform(dots, dot -> (float) dot.y()),
              "mode", pen.width() == 0 ? "markers" : pen.size() == 0 ? "lines" : "lines+markers",
              "marker", pen.marker(),
              "line", Json.object("color", pen.colour(), "width", pen.width(), "dash", pen.dash()));
      if (dots.stream().anyMatch(dot -> !dot.hover().isEmpty())) {
        trace
            .put("hoverinfo", "text")
            .set("text", Json.tree(Lists.transform(dots, dot -> lines(dot.hover()))));
      }
      return dots.isEmpty() ? trace : add("scatter", name, trace);
    }

    /** Adds an entry at the end of the legend, for a trace that gets none by itself. */
    public void key(String name, Pen pen) {
      List<?> nowhere = Collections.singletonList(null);
      ObjectNode trace = Json.object("x", nowhere, "y", nowhere, "mode", "markers");
      add("scatter", name, trace.put("legendrank", 2000).set("marker", pen.marker()));
    }

    /** A heading over the panel's left corner. It moves with the panel. */
    public void heading(String heading) {
      addNote("<b>" + text(heading) + "</b>", "x" + id + " domain", 0, "y" + id + " domain", 1);
    }

    /** A label above a point. */
    public void label(Dot dot, String label) {
      addNote("<b>" + text(label) + "</b>", "x" + id, dot.x(), "y" + id, dot.y()).put("yshift", 4);
    }

    /** A label at the panel's left edge, above the row of marks at the height {@code y}. */
    public void rowLabel(double y, String label) {
      addNote(text(label), "x" + id + " domain", 0, "y" + id, y).put("yshift", 4);
    }

    @CanIgnoreReturnValue
    private ObjectNode addNote(String html, String xref, double x, String yref, double y) {
      ObjectNode note = layout.withArrayProperty("annotations").addObject();
      note.put("text", html).put("showarrow", false).put("align", "left");
      note.put("xref", xref).put("x", x).put("xanchor", "left");
      note.put("yref", yref).put("y", y).put("yanchor", "bottom");
      return note.set("font", Json.object("color", Palette.INK, "size", 12));
    }

    /** Shades the panel between two places on its horizontal axis. */
    public void band(double from, double to) {
      ObjectNode shape = layout.withArrayProperty("shapes").addObject();
      shape.put("type", "rect").put("layer", "below").put("fillcolor", Palette.BAND);
      shape.put("xref", "x" + id).put("x0", from).put("x1", to);
      shape.put("yref", "y" + id + " domain").put("y0", 0).put("y1", 1);
      shape.set("line", Json.object("width", 0));
    }

    /** Makes this panel's horizontal axis follow another's, which has the labels. */
    public void follow(Panel other) {
      across.put("matches", "x" + other.id).put("showticklabels", false);
      Stream.of("range", "tickvals", "ticktext")
          .filter(other.across::has)
          .forEach(name -> across.set(name, other.across.get(name)));
    }
  }
}
