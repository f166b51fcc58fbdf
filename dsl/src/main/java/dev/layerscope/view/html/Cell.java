package dev.layerscope.view.html;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.Fields;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.Palette;
import java.util.List;
import java.util.regex.Pattern;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.NumericColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.columns.Column;

/**
 * A cell of a table, as the templates take it.
 *
 * @param style its CSS, or an empty string
 * @param parts its text; a long path is split at its dots, where the line may break
 */
record Cell(String style, List<String> parts, boolean nan) {
  private static final Pattern DECIBELS = Pattern.compile(" (SQNR|dB)$");
  private static final int LONGEST_UNBROKEN_PATH = 32;
  private static final double TINTED_BELOW_DB = 25;

  Cell(String style, String text) {
    this(style, List.of(text), false);
  }

  static Cell nan(String style) {
    return new Cell(style, List.of("NaN"), true);
  }

  static List<Cell> headings(Table table) {
    return Lists.transform(table.columns(), column -> new Cell(alignment(column), column.name()));
  }

  static Cell of(Column<?> column, int row) {
    if (column.isMissing(row)) {
      return new Cell("", "");
    }
    String text = column.getString(row);
    if (column.name().matches("module|fix") && text.length() > LONGEST_UNBROKEN_PATH) {
      return new Cell("text-align:left;min-width:16em", Splitter.on('.').splitToList(text), false);
    }
    if (column.name().equals(Fields.FINDINGS)) {
      return new Cell("text-align:left;min-width:12em", text);
    }
    return new Cell(
        column instanceof DoubleColumn numbers && DECIBELS.matcher(column.name()).find()
            ? style(Grade.of(numbers.getDouble(row)))
            : alignment(column),
        text);
  }

  /** A low SQNR is tinted, the more the lower it is. */
  static String style(Grade grade) {
    return switch (grade.kind()) {
      case NUMBER -> grade.decibels() >= TINTED_BELOW_DB ? "" : tint(grade.decibels());
      case BROKEN -> "background-color:%s;color:%s".formatted(grade.fill(), grade.ink());
      case EXACT, UNMEASURED -> "color:" + Palette.BLUE + ";font-style:italic";
    };
  }

  private static String tint(double decibels) {
    double opacity = Math.min(0.6, 0.08 + (TINTED_BELOW_DB - decibels) / 50);
    return "background-color:rgba(213,94,0,%s)".formatted(Numbers.fixed(opacity, 2));
  }

  private static String alignment(Column<?> column) {
    return column instanceof NumericColumn<?> ? "" : "text-align:left;white-space:nowrap";
  }

  public boolean beyondLimits() {
    return parts.equals(List.of(Fields.BEYOND_LIMITS));
  }

  public boolean unmeasured() {
    return parts.equals(List.of(Fields.UNMEASURED));
  }
}
