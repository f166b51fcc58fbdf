package dev.layerscope.view;

import com.google.common.base.Strings;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tech.tablesaw.api.NumericColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.columns.Column;

/** A frame that prints within a terminal's width. Tablesaw would print every column. */
public final class TextTable extends Table {
  private static final int WIDTH = 140;
  private static final int MODULE_WIDTH = 36;
  private static final int MOST_ROWS = 40;

  public TextTable(String name) {
    super(name, List.of());
  }

  /** A frame with no rows yet, to be filled with {@link #addTextRow}. */
  static TextTable withTextColumns(String name, String... headings) {
    var table = new TextTable(name);
    Stream.of(headings).forEach(heading -> table.addColumns(StringColumn.create(heading)));
    return table;
  }

  void addTextRow(String... cells) {
    IntStream.range(0, cells.length).forEach(i -> stringColumn(i).append(cells[i]));
  }

  /**
   * The heading and the rows, with as many columns as fit in {@code width}, then what is left out.
   */
  public static List<String> lines(Table table, int width) {
    int hidden = Math.max(0, table.rowCount() - MOST_ROWS);
    int[] rows =
        IntStream.range(0, table.rowCount() - hidden)
            .map(row -> row < MOST_ROWS / 2 ? row : row + hidden)
            .toArray();
    var lines = new ArrayList<>(Collections.nCopies(rows.length + 1, ""));
    int shown = 0;
    for (Column<?> column : table.columns()) {
      List<String> cells =
          Stream.concat(
                  Stream.of(column.name()), IntStream.of(rows).mapToObj(row -> cell(column, row)))
              .toList();
      int columnWidth = cells.stream().mapToInt(String::length).max().orElse(0);
      if (shown > 0 && lines.getFirst().length() + columnWidth + 2 > width) {
        break;
      }
      for (int i = 0; i < cells.size(); i++) {
        String cell =
            column instanceof NumericColumn<?>
                ? Strings.padStart(cells.get(i), columnWidth, ' ')
                : Strings.padEnd(cells.get(i), columnWidth, ' ');
        lines.set(i, lines.get(i) + "  " + cell);
      }
      shown++;
    }
    if (hidden > 0) {
      lines.add(MOST_ROWS / 2 + 1, "  (" + Numbers.count(hidden, "more row") + ")");
    }
    if (shown < table.columnCount()) {
      lines.add(
          "  ("
              + Numbers.count(table.columnCount() - shown, "more column")
              + ": see columnNames(), selectColumns(...) and printAll())");
    }
    return lines;
  }

  /** The end of a module's path says more than its start. */
  private static String cell(Column<?> column, int row) {
    String text = column.isMissing(row) ? "" : column.getString(row);
    boolean cut = column.name().equals("module") && text.length() > MODULE_WIDTH;
    return cut ? "..." + text.substring(text.length() - MODULE_WIDTH + 3) : text;
  }

  @Override
  public String toString() {
    return Terminal.join(Stream.concat(Stream.of(name()), lines(this, WIDTH).stream()).toList());
  }
}
