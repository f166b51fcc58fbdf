package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.io.Io;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;

/** The table of layers as CSV, with every digit. */
public final class Csv {
  private static final Pattern FORMULA = Pattern.compile("^(\\s*[=+\\-@]|[\\t\\r])");

  private Csv() {}

  public static String of(Document document) {
    List<Field> fields = Fields.of(document);
    var text = new StringBuilder();
    Io.run(
        "format CSV",
        () -> {
          try (var printer = new CSVPrinter(text, CSVFormat.RFC4180)) {
            printer.printRecord(Lists.transform(fields, field -> cell(field.name())));
            for (Layer layer : document.layers()) {
              printer.printRecord(
                  Lists.transform(fields, field -> cell(field.of(layer).orElse(""))));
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
