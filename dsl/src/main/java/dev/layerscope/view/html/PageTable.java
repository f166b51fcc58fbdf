package dev.layerscope.view.html;

import dev.layerscope.api.Layer;
import dev.layerscope.report.Document;
import dev.layerscope.report.Ranking;
import dev.layerscope.view.Field;
import dev.layerscope.view.Fields;
import dev.layerscope.view.Frames;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import tech.tablesaw.api.Table;

/** The table of layers on a page, with what its script needs to sort it and to open a row. */
final class PageTable {
  record Row(int rank, List<Cell> cells) {}

  private PageTable() {}

  static String of(Document document) {
    Table table = Frames.layers(document);
    List<Field> fields = Fields.of(document);
    List<Layer> layers = document.layers();
    var ranks = new HashMap<String, Integer>();
    Ranking.worstFirst(layers).forEach(layer -> ranks.put(layer.name(), ranks.size() + 1));
    IntFunction<Row> row =
        at ->
            new Row(
                ranks.getOrDefault(layers.get(at).name(), 0),
                IntStream.range(0, fields.size())
                    .mapToObj(
                        i ->
                            fields.get(i).of(layers.get(at)).orElse(0) instanceof Double number
                                    && number.isNaN()
                                ? Cell.nan("")
                                : Cell.of(table.column(i), at))
                    .toList());
    return Templates.render(
        "page-layers",
        Map.of(
            "headings",
            Cell.headings(table),
            "fields",
            fields,
            "rows",
            IntStream.range(0, layers.size()).mapToObj(row).toList()));
  }
}
