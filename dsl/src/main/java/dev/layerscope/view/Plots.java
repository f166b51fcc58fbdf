package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tech.tablesaw.plotly.components.Axis;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Layout;
import tech.tablesaw.plotly.components.Line;
import tech.tablesaw.plotly.components.Marker;
import tech.tablesaw.plotly.components.Symbol;
import tech.tablesaw.plotly.traces.ScatterTrace;
import tech.tablesaw.plotly.traces.Trace;

/** Tablesaw figures of values along the depth of the graph. */
public final class Plots {
  // Okabe and Ito's colours, which colour-blind readers can tell apart.
  private static final List<String> COLOURS =
      List.of("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9");
  private static final String ALARM = "#D55E00";
  private static final String GREY = "#888888";
  private static final int TITLE_LENGTH = 90;
  // Beyond this, an SQNR tells only of float32's own rounding.
  private static final double EXACT_DB = 120;

  private final Document document;
  private final List<Layer> layers;
  private final List<Trace> traces = new ArrayList<>();

  private Plots(Document document) {
    this.document = document;
    this.layers = document.results().layers();
  }

  /**
   * Cumulative SQNR as lines, the recipe's own error as dots, and crosses where the device errs.
   */
  public static Figure deviations(Document document) {
    if (document.isListing()) {
      if (document.results().layers().stream().allMatch(layer -> layer.range().isEmpty())) {
        throw new LayerscopeException(
            "There is nothing to plot: the dump's tensors are not at hand. Add the debug buffer.");
      }
      return columns(document, List.of("D lowest", "D highest"));
    }
    List<Layer> layers = document.results().layers();
    var series = new ArrayList<Series>();
    for (Pair pair : Pair.in(document)) {
      String colour =
          COLOURS.get(
              switch (pair) {
                case DEVICE -> 0;
                case QUANTIZED -> 1;
                case QUANTIZED_TO_DEVICE -> 2;
              });
      series.add(
          Series.of(
              pair.name(document),
              layers,
              true,
              colour,
              layer ->
                  exactIfTiny(
                      pair.of(layer.deviations()).map(Deviation::sqnr).orElse(Double.NaN))));
    }
    series.add(
        Series.of(
            "recipe's own error",
            layers,
            false,
            COLOURS.get(3),
            layer -> exactIfTiny(layer.recipeError().worst().orElse(Double.NaN))));
    return new Plots(document).figure("SQNR in dB (higher is better)", series, true);
  }

  private static double exactIfTiny(double decibels) {
    return decibels > EXACT_DB ? Double.POSITIVE_INFINITY : decibels;
  }

  /** Any numeric columns of the table of layers. */
  public static Figure columns(Document document, List<String> names) {
    List<Field> numeric =
        Fields.of(document).stream().filter(field -> field.format() != Field.Format.TEXT).toList();
    var series = new ArrayList<Series>();
    for (String name : names) {
      Field field =
          numeric.stream()
              .filter(known -> known.name().equalsIgnoreCase(name))
              .findAny()
              .orElseThrow(
                  () ->
                      new LayerscopeException(
                          "There is no numeric column '%s'. The nearest are: %s."
                              .formatted(
                                  name,
                                  Suggestions.nearest(
                                      name, Lists.transform(numeric, Field::name)))));
      series.add(
          Series.of(
              field.name(),
              document.results().layers(),
              true,
              COLOURS.get(series.size() % COLOURS.size()),
              layer -> ((Number) field.of(layer).orElse(Double.NaN)).doubleValue()));
    }
    return new Plots(document).figure(String.join(", ", names), series, false);
  }

  private Figure figure(String axisTitle, List<Series> series, boolean markLayers) {
    var range = series.stream().flatMapToDouble(Series::finite).summaryStatistics();
    double low = range.getCount() == 0 ? 0 : range.getMin();
    double high = range.getCount() == 0 ? 1 : range.getMax();
    double margin = 0.08 * (high > low ? high - low : 1);
    for (Series one : series) {
      // F-D mostly lies on F-Q, which is drawn first and wider so that both show.
      boolean under = markLayers && document.hasDevice() && one.equals(series.getFirst());
      var marker = Marker.builder().color(one.colour()).size(one.line() && !under ? 4 : 6).build();
      add(
          one.name(),
          i -> one.values().get(i),
          marker,
          one.line() ? Line.builder().color(one.colour()).width(under ? 5 : 1.5).build() : null);
    }
    // What has no place on the axis stands in a row of its own, above or below the rest.
    Predicate<Double> above = value -> value == Double.POSITIVE_INFINITY;
    Predicate<Double> below = value -> value == Double.NEGATIVE_INFINITY;
    List<Series> lines = series.stream().filter(Series::line).toList();
    mark(
        markLayers ? "exact" : "infinite",
        i -> anyAt(lines, i, above) ? high + margin : Double.NaN,
        Symbol.TRIANGLE_UP,
        GREY);
    mark(
        "NaN or -inf",
        i ->
            anyAt(lines, i, below) || (markLayers && hasNan(layers.get(i)))
                ? low - margin
                : Double.NaN,
        Symbol.TRIANGLE_DOWN,
        ALARM);
    if (markLayers) {
      mark(
          "not on the device",
          i -> layers.get(i).unmeasured().isPresent() ? low - margin : Double.NaN,
          Symbol.SQUARE,
          GREY);
      mark(
          "device beyond its limits",
          i -> {
            double sqnr =
                layers.get(i).deviations().device().map(Deviation::sqnr).orElse(Double.NaN);
            return layers.get(i).alarm().isEmpty()
                ? Double.NaN
                : Double.isNaN(sqnr) ? low - margin : Math.clamp(sqnr, low - margin, high + margin);
          },
          Symbol.X,
          ALARM);
    }
    return new PrintableFigure(
        layout(document.title(), "Graph order: " + document.subtitle(), axisTitle),
        traces,
        Sparklines.of(document.title() + ": " + axisTitle, series));
  }

  static Layout layout(String title, String across, String up) {
    return Layout.builder(heading(Ascii.truncate(title, TITLE_LENGTH, "...")))
        .xAxis(Axis.builder().title(heading(across)).build())
        .yAxis(Axis.builder().title(heading(up)).build())
        .showLegend(true)
        .width(960)
        .height(460)
        .build();
  }

  private static boolean anyAt(List<Series> series, int index, Predicate<Double> test) {
    return series.stream().anyMatch(one -> test.test(one.values().get(index)));
  }

  private static boolean hasNan(Layer layer) {
    return layer.nonFinite().values().stream().anyMatch(counts -> counts.nan() > 0);
  }

  private void mark(String name, IntToDoubleFunction height, Symbol symbol, String colour) {
    add(
        name,
        height,
        Marker.builder().symbol(symbol).color(colour).size(symbol == Symbol.X ? 11 : 7).build(),
        null);
  }

  private void add(String name, IntToDoubleFunction height, Marker marker, @Nullable Line line) {
    int[] shown =
        IntStream.range(0, layers.size())
            .filter(i -> Double.isFinite(height.applyAsDouble(i)))
            .toArray();
    if (shown.length > 0) {
      var trace =
          ScatterTrace.builder(
                  IntStream.of(shown).asDoubleStream().toArray(),
                  IntStream.of(shown).mapToDouble(height).toArray())
              .name(heading(name))
              .showLegend(true)
              .text(
                  IntStream.of(shown)
                      .mapToObj(i -> label(layers.get(i).info()))
                      .toArray(String[]::new))
              .mode(line == null ? ScatterTrace.Mode.MARKERS : ScatterTrace.Mode.LINE_AND_MARKERS)
              .marker(marker);
      traces.add((line == null ? trace : trace.line(line)).build());
    }
  }

  private static String label(LayerInfo layer) {
    return Stream.of(layer.name(), layer.module(), layer.source())
        .filter(part -> !part.isEmpty())
        .map(Plots::text)
        .collect(joining("<br>"));
  }

  /** Tablesaw escapes the HTML in titles and names, but not what would end a JavaScript string. */
  private static String heading(String raw) {
    return raw.replaceAll("[\\\\\\p{Cntrl}]", " ");
  }

  /** Plotly reads hover text as HTML, and Tablesaw pastes it into JavaScript as it is. */
  static String text(String raw) {
    return Pattern.compile("[<>&'\"\\\\\\p{Cntrl}]")
        .matcher(raw)
        .replaceAll(found -> "&#" + (int) found.group().charAt(0) + ";");
  }
}
