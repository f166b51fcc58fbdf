package dev.layerscope.view;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.compare.Tokens;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.report.Pair;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.LayerAxis;
import dev.layerscope.view.chart.Series;
import dev.layerscope.view.chart.Sparklines;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import tech.tablesaw.plotly.components.Figure;

/** The SQNR of a language model's residual stream, by layer and by position in the text. */
final class PositionMap {
  private static final int MOST_PRINTED = 12;

  private PositionMap() {}

  static Figure of(Document document, Tokens tokens, Tokens.ByPosition stream) {
    var chart = new Chart(document.title(), 520);
    Chart.Panel panel = chart.panel("The residual stream after each addition", "Position");
    String heading =
        "Cumulative %s SQNR at each position of sample %s"
            .formatted(Pair.overall(document).name(document), stream.sample());
    panel.heading(heading);
    Map<String, LayerInfo> infos =
        document.layers().stream().collect(toMap(Layer::name, Layer::info));
    List<LayerInfo> layers =
        Lists.transform(stream.layers(), name -> requireNonNull(infos.get(name)));
    LayerAxis.of(layers).label(panel);
    List<String> names = Lists.transform(stream.positions(), at -> name(tokens, stream, at));
    int count = names.size();
    // The last rows may be of steps that lie apart, so the ticks are counted from the end.
    List<Integer> ticks =
        IntStream.iterate(count - 1, row -> row >= 0, row -> row - Math.ceilDiv(count, 20))
            .boxed()
            .toList();
    panel.across.put("showgrid", false);
    panel.up.put("showgrid", false).set("range", Json.tree(List.of(count - 0.5, -0.5)));
    panel.up.set("tickvals", Json.tree(ticks));
    panel.up.set(
        "ticktext",
        Json.tree(Lists.transform(ticks, row -> stream.positions().get(row).toString())));
    List<List<Grade>> rows =
        Lists.transform(stream.sqnrs(), row -> Lists.transform(row, Grade::of));
    GradeCells.draw(
        panel,
        rows,
        (row, column) ->
            Chart.text(LayerCard.title(layers.get(column))) + "<br>" + Chart.text(names.get(row)),
        "",
        1,
        1);
    List<Series> worst =
        IntStream.range(0, count)
            .mapToObj(
                row -> new Series(names.get(row), Lists.transform(rows.get(row), Grade::cell)))
            .sorted(
                Comparator.comparingDouble(
                    row -> Series.lowest(row.values()).orElse(Double.POSITIVE_INFINITY)))
            .limit(MOST_PRINTED)
            .toList();
    return chart.figure(Sparklines.of(heading + "; the worst " + worst.size(), worst));
  }

  private static String name(Tokens tokens, Tokens.ByPosition stream, int position) {
    return tokens.positions().stream()
        .filter(one -> one.sample() == stream.sample() && one.position() == position)
        .map(one -> " " + tokens.show(one.given()))
        .collect(joining("", "position " + position, ""));
  }
}
