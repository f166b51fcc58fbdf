package dev.layerscope.view.chart;

import dev.layerscope.io.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.traces.Trace;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Any figure as JSON for today's Plotly. Tablesaw writes JavaScript, for Plotly 1. */
public final class Plotly {
  private static final JsonMapper JAVASCRIPT =
      JsonMapper.builder()
          .enable(
              JsonReadFeature.ALLOW_SINGLE_QUOTES,
              JsonReadFeature.ALLOW_UNQUOTED_PROPERTY_NAMES,
              JsonReadFeature.ALLOW_TRAILING_COMMA,
              JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS,
              JsonReadFeature.ALLOW_UNESCAPED_CONTROL_CHARS,
              JsonReadFeature.ALLOW_BACKSLASH_ESCAPING_ANY_CHARACTER)
          .build();
  private static final Set<String> COORDINATES =
      Set.of("x", "y", "z", "values", "open", "high", "low", "close", "size", "color");

  /** How Tablesaw writes an empty cell of a column of text, and of any other column. */
  private static final Set<String> MISSING = Set.of("", "null");

  private static final Pattern NUMBER =
      Pattern.compile("-?\\d+(\\.\\d+)?([eE][-+]?\\d+)?|NaN|-?Infinity");

  private Plotly() {}

  public static ObjectNode of(Figure figure) {
    Trace[] traces = figure.getTraces();
    var data = new ArrayList<JsonNode>();
    for (int i = 0; i < traces.length; i++) {
      data.add(
          traces[i] instanceof PrintableFigure.JsonTrace own
              ? own.json()
              : read(traces[i].asJavascript(i)));
    }
    ObjectNode layout = figure instanceof PrintableFigure own ? own.layout() : Json.object();
    if (figure.getLayout() != null
        && !(figure instanceof PrintableFigure own && own.hasOwnLayout())) {
      merge(layout, read(figure.getLayout().asJavascript()));
    }
    return Json.object("data", data, "layout", layout);
  }

  /** What a terminal shows for a figure. Tablesaw's own text is a hash that differs in each run. */
  public static String text(Figure figure) {
    if (figure instanceof PrintableFigure) {
      return figure.toString();
    }
    String title = of(figure).at("/layout/title/text").asString("");
    return title.isEmpty() ? "[Plot]" : "[Plot: " + title + "]";
  }

  private static void merge(ObjectNode into, JsonNode changes) {
    changes.forEachEntry(
        (name, value) -> {
          if (value.isObject() && into.get(name) instanceof ObjectNode inner) {
            merge(inner, value);
          } else {
            into.set(name, value);
          }
        });
  }

  /** Reads the object in {@code var name = {...};}. */
  private static JsonNode read(String script) {
    String object = script.substring(script.indexOf('{'), script.lastIndexOf('}') + 1);
    return modernize("", JAVASCRIPT.readTree(object));
  }

  private static JsonNode modernize(String key, JsonNode node) {
    if (node instanceof ObjectNode object) {
      ObjectNode result = Json.object();
      object.forEachEntry((name, value) -> result.set(name, modernize(name, value)));
      return result;
    }
    if (node.isArray()) {
      boolean isData = COORDINATES.contains(key) && node.valueStream().allMatch(JsonNode::isString);
      return Json.tree(isData ? cells(node) : Json.list(node, item -> modernize(key, item)));
    }
    if (key.equals("title") && node.isString()) {
      return Json.object("text", node);
    }
    return node.isDouble() ? number(node.asString()) : node;
  }

  /** The cells of a column, which Tablesaw quotes even if they are numbers. */
  private static List<JsonNode> cells(JsonNode column) {
    boolean numeric =
        column
            .valueStream()
            .map(JsonNode::asString)
            .allMatch(cell -> MISSING.contains(cell) || NUMBER.matcher(cell).matches());
    return Json.list(
        column, cell -> numeric || cell.asString().equals("null") ? number(cell.asString()) : cell);
  }

  /** JSON has no NaN, and Plotly draws a gap for null. */
  private static JsonNode number(String text) {
    double value = MISSING.contains(text) ? Double.NaN : Double.parseDouble(text);
    return Double.isFinite(value)
        ? JsonNodeFactory.instance.numberNode(value)
        : JsonNodeFactory.instance.nullNode();
  }
}
