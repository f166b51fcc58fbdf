package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Strings;
import dev.layerscope.api.Layer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reports and layers for a terminal. */
public final class Text {
  private static final int WORST_LAYERS = 8;
  private static final int MODULE_WIDTH = 36;
  private static final Pattern NARROW_COLUMNS =
      Pattern.compile(
          "layer|module|[FW]-. SQNR|device|own RMS steps|one hop dB|weights dB|clipping dB");

  private Text() {}

  public static String report(Document document) {
    var lines =
        new ArrayList<>(List.of(document.title(), document.subtitle(), "", document.verdict()));
    Overview.findings(document).forEach(finding -> finding.forEach(line -> lines.add("  " + line)));
    lines.add("");
    lines.addAll(Overview.facts(document));
    lines.addAll(List.of("", "Layers with the largest own error:"));
    List<Field> fields =
        Fields.of(document).stream()
            .filter(field -> NARROW_COLUMNS.matcher(field.name()).matches())
            .filter(field -> !document.hasDevice() || !field.name().endsWith("-Q SQNR"))
            .toList();
    lines.addAll(table(fields, Frames.worstLayers(document, WORST_LAYERS)));
    return join(lines);
  }

  /** Every figure of one layer, a line each. */
  public static String layer(Document document, Layer layer) {
    var lines = new ArrayList<String>();
    for (Field field : Fields.of(document)) {
      if (!field.print(layer).isEmpty()) {
        String code = field.name().equals("source") ? "  " + layer.info().code() : "";
        lines.add(Strings.padEnd(field.name() + " ", 18, ' ') + field.print(layer) + code);
      }
    }
    return join(lines);
  }

  private static List<String> table(List<Field> fields, List<Layer> layers) {
    var lines = new ArrayList<>(Collections.nCopies(layers.size() + 1, ""));
    for (Field field : fields) {
      List<String> cells =
          Stream.concat(Stream.of(field.name()), layers.stream().map(layer -> cell(field, layer)))
              .toList();
      int width = cells.stream().mapToInt(String::length).max().orElse(0);
      for (int row = 0; row < cells.size(); row++) {
        String cell =
            field.format() == Field.Format.TEXT
                ? Strings.padEnd(cells.get(row), width, ' ')
                : Strings.padStart(cells.get(row), width, ' ');
        lines.set(row, lines.get(row) + "  " + cell);
      }
    }
    return lines;
  }

  /** The end of a module's path says more than its start. */
  private static String cell(Field field, Layer layer) {
    String text = field.print(layer);
    boolean cut = field.name().equals("module") && text.length() > MODULE_WIDTH;
    return cut ? "..." + text.substring(text.length() - MODULE_WIDTH + 3) : text;
  }

  /** Names come from users' models, and must not steer the terminal. */
  private static String join(List<String> lines) {
    return lines.stream()
        .map(line -> line.replaceAll("\\p{Cc}", "?").stripTrailing())
        .collect(joining("\n"));
  }
}
