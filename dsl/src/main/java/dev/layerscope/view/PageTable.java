package dev.layerscope.view;

import dev.layerscope.api.Layer;
import dev.layerscope.diagnose.Ranking;
import java.util.HashMap;
import java.util.List;
import tech.tablesaw.api.Table;

/** The table of layers on a page, with what its script needs to sort it and to open a row. */
final class PageTable {
  private PageTable() {}

  static String of(Document document) {
    Table table = Frames.layers(document);
    List<Field> fields = Fields.of(document);
    List<Layer> layers = document.results().layers();
    var ranks = new HashMap<String, Integer>();
    Ranking.worstFirst(layers).forEach(layer -> ranks.put(layer.name(), ranks.size() + 1));
    var html =
        new StringBuilder(
            """
        <p class="hint">Click a heading to sort, or a row to see that layer. Rank 1 adds the most error itself.</p>
        <p><input id="filter" type="search" placeholder="Filter" aria-label="Filter the layers">
        <label><input id="every-column" type="checkbox"> Every column</label></p>
        <div class="scroller"><table id="layer-table"><thead><tr><th tabindex="0">#</th><th tabindex="0">rank</th>""");
    for (int i = 0; i < fields.size(); i++) {
      html.append(
          "<th tabindex=\"0\"%s%s>%s</th>"
              .formatted(
                  Html.alignment(table.column(i)),
                  kind(fields.get(i)),
                  Html.escape(fields.get(i).name())));
    }
    html.append("</tr></thead><tbody>");
    for (int row = 0; row < layers.size(); row++) {
      html.append(
          "<tr data-layer=\"%s\" tabindex=\"0\"><td>%1$s</td><td>%s</td>"
              .formatted(row, ranks.get(layers.get(row).name())));
      for (int i = 0; i < fields.size(); i++) {
        boolean nan =
            fields.get(i).of(layers.get(row)).orElse(0) instanceof Double number && number.isNaN();
        html.append(
            nan
                ? "<td%s data-nan>NaN</td>".formatted(kind(fields.get(i)))
                : Html.cell(table.column(i), row, kind(fields.get(i))));
      }
      html.append("</tr>\n");
    }
    return html + "</tbody></table></div>";
  }

  private static String kind(Field field) {
    return field.brief() ? "" : " class=\"more\"";
  }
}
