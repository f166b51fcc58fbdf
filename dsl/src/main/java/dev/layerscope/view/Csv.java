package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.io.Io;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;
import tech.tablesaw.api.Table;

/** Tables as CSV, with every digit. */
public final class Csv {
  private static final Pattern FORMULA = Pattern.compile("^(\\s*[=+\\-@]|[\\t\\r])");

  private Csv() {}

  public static String of(Document document) {
    List<Field> fields = Fields.of(document);
    return of(
        Lists.transform(fields, Field::name),
        Lists.transform(
            document.layers(),
            layer -> Lists.transform(fields, field -> field.of(layer).orElse(""))));
  }

  public static String of(Table table) {
    IntFunction<List<Object>> row =
        at ->
            Lists.transform(table.columns(), column -> column.isMissing(at) ? "" : column.get(at));
    return of(table.columnNames(), IntStream.range(0, table.rowCount()).mapToObj(row).toList());
  }

  private static String of(List<String> headings, List<List<Object>> rows) {
    var text = new StringBuilder();
    Io.run(
        "format CSV",
        () -> {
          try (var printer = new CSVPrinter(text, CSVFormat.RFC4180)) {
            printer.printRecord(Lists.transform(headings, Csv::cell));
            for (List<Object> row : rows) {
              printer.printRecord(Lists.transform(row, Csv::cell));
            }
          }
        });
    return text.toString();
  }

  /** An apostrophe keeps a spreadsheet from running text as a formula. */
  private static String cell(Object value) {
    return switch (value) {
      case Double number -> Numbers.exact(number);
      case String text when FORMULA.matcher(text).find() -> "'" + text;
      default -> value.toString();
    };
  }
}
