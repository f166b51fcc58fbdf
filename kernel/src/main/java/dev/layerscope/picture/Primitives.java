package dev.layerscope.picture;

import com.google.common.math.Quantiles;
import com.google.common.primitives.Doubles;
import dev.layerscope.io.Json;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Restates every kind of trace as one of three: points and lines, bars, or a grid of colours. */
final class Primitives {
  private static final int MOST_BINS = 40;

  private Primitives() {}

  /** {@code index} is the trace's position in its figure. */
  static ObjectNode of(JsonNode original, int index) {
    ObjectNode trace = (ObjectNode) original.deepCopy();
    switch (trace.path("type").asString("scatter")) {
      case "bar", "heatmap" -> {}
      case "contour" -> trace.put("type", "heatmap");
      case "pie" ->
          trace
              .put("type", "bar")
              .setAll(Json.object("x", trace.path("labels"), "y", trace.path("values")));
      case "histogram" -> histogram(trace);
      case "histogram2d" -> grid(trace);
      case "box", "violin" -> quartiles(trace, index);
      case "ohlc", "candlestick" -> spans(trace);
      default -> trace.put("type", "scatter"); // Of three dimensions, the first two are drawn.
    }
    return trace;
  }

  /** Equal intervals over some values. */
  private record Cut(double low, double width, int count) {
    static Cut of(JsonNode values) {
      DoubleSummaryStatistics range =
          values
              .valueStream()
              .filter(JsonNode::isNumber)
              .mapToDouble(JsonNode::asDouble)
              .summaryStatistics();
      int count = Math.clamp(Math.round(Math.sqrt((double) range.getCount())), 1, MOST_BINS);
      return range.getMax() > range.getMin()
          ? new Cut(range.getMin(), (range.getMax() - range.getMin()) / count, count)
          : new Cut(range.getCount() == 0 ? 0 : range.getMin() - 0.5, 1, 1);
    }

    int bin(JsonNode value) {
      return Math.clamp((long) ((value.asDouble() - low) / width), 0, count - 1);
    }

    double centre(int bin) {
      return low + (bin + 0.5) * width;
    }
  }

  private static void histogram(ObjectNode trace) {
    JsonNode values = trace.path(trace.has("x") ? "x" : "y");
    Cut cut = Cut.of(values);
    var counts = new LinkedHashMap<Object, Integer>();
    for (JsonNode value : values) {
      if (!value.isNull()) {
        Object bar = value.isNumber() ? cut.centre(cut.bin(value)) : value.asString();
        counts.merge(bar, 1, Integer::sum);
      }
    }
    trace.put("type", "bar").put("orientation", "v");
    trace.setAll(Json.object("x", counts.keySet(), "y", counts.values(), "width", cut.width()));
  }

  private static void grid(ObjectNode trace) {
    JsonNode xs = trace.path("x");
    JsonNode ys = trace.path("y");
    Cut across = Cut.of(xs);
    Cut up = Cut.of(ys);
    var counts = new int[up.count()][across.count()];
    IntStream.range(0, xs.size())
        .filter(i -> xs.path(i).isNumber() && ys.path(i).isNumber())
        .forEach(i -> counts[up.bin(ys.get(i))][across.bin(xs.get(i))]++);
    trace.remove(List.of("x", "y")).put("type", "heatmap").set("z", Json.tree(counts));
    trace.put("x0", across.centre(0)).put("dx", across.width());
    trace.put("y0", up.centre(0)).put("dy", up.width());
  }

  /** For each group a line from its lowest value to its highest, with a mark at each quartile. */
  private static void quartiles(ObjectNode trace, int index) {
    var groups = new LinkedHashMap<String, List<Double>>();
    for (int i = 0; i < trace.path("y").size(); i++) {
      if (trace.path("y").get(i).isNumber()) {
        String group = trace.path("x").path(i).asString("trace " + index);
        groups
            .computeIfAbsent(group, _ -> new ArrayList<>())
            .add(trace.path("y").get(i).asDouble());
      }
    }
    ArrayNode xs = trace.putArray("x");
    ArrayNode ys = trace.putArray("y");
    groups.forEach(
        (group, values) -> {
          Map<Integer, Double> quartiles =
              Quantiles.quartiles().indexes(0, 1, 2, 3, 4).compute(values);
          for (double value : new TreeMap<>(quartiles).values()) {
            xs.add(group);
            ys.add(value);
          }
          xs.add(group);
          ys.addNull();
        });
    trace.put("type", "scatter").put("mode", "lines+markers");
  }

  private static void spans(ObjectNode trace) {
    JsonNode places = trace.path("x");
    ArrayNode xs = trace.putArray("x");
    ArrayNode ys = trace.putArray("y");
    for (int i = 0; i < places.size(); i++) {
      for (String part : List.of("low", "open", "close", "high", "gap")) {
        xs.add(places.get(i));
        ys.add(Doubles.tryParse(trace.path(part).path(i).asString("")));
      }
    }
    trace.put("type", "scatter").put("mode", "lines+markers");
  }
}
