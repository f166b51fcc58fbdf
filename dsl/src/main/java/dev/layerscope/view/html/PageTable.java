package dev.layerscope.view.html;

import dev.layerscope.api.Layer;
import dev.layerscope.report.Document;
import dev.layerscope.report.Ranking;
import dev.layerscope.view.Field;
import dev.layerscope.view.Fields;
import dev.layerscope.view.Frames;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tech.tablesaw.api.Table;

/** The table of layers on a page, with what its script needs to sort it and to open a row. */
final class PageTable {
  record Row(int rank, List<Cell> cells) {}

  private PageTable() {}

  static String of(Document document) {
    Set<String> first = Set.of("layer", Fields.FINDINGS);
    List<Field> fields =
        Fields.of(document).stream()
            .sorted(Comparator.comparing(field -> !first.contains(field.name())))
            .toList();
    Table table =
        Frames.layers(document)
            .selectColumns(fields.stream().map(Field::name).toArray(String[]::new));
    List<Layer> layers = document.layers();
    var ranks = new HashMap<String, Integer>();
    Ranking.worstFirst(layers).forEach(layer -> ranks.put(layer.name(), ranks.size() + 1));
    var rows = new ArrayList<Row>();
    for (int row = 0; row < layers.size(); row++) {
      Layer layer = layers.get(row);
      var cells = new ArrayList<Cell>();
      for (int i = 0; i < fields.size(); i++) {
        boolean isNan = fields.get(i).of(layer).orElse(0) instanceof Double value && value.isNaN();
        cells.add(isNan ? Cell.nan("") : Cell.of(table.column(i), row));
      }
      rows.add(new Row(ranks.getOrDefault(layer.name(), 0), cells));
    }
    return Templates.render(
        "page-layers", Map.of("headings", Cell.headings(table), "fields", fields, "rows", rows));
  }
}
