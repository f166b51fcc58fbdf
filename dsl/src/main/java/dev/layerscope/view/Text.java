package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import dev.layerscope.finding.FindingData;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.report.GeneratedText;
import dev.layerscope.report.Pair;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.Verdict;
import dev.layerscope.text.Terminal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;

/** Reports and layers for a terminal. */
public final class Text {
  private static final int WORST_LAYERS = 8;
  private static final Set<String> NARROW_COLUMNS =
      Set.of(
          "layer",
          "module",
          "device",
          "own RMS steps",
          "one hop dB",
          "weights dB",
          "clipping dB",
          "note");

  private Text() {}

  /** The title, the verdict, the noise by cause, the findings and the caveats. */
  public static String verdict(Document document) {
    return Terminal.join(head(document));
  }

  public static String finding(FindingData finding) {
    return Terminal.join(FindingText.of(finding).lines());
  }

  private static List<String> head(Document document) {
    var lines =
        new ArrayList<>(List.of(document.title(), document.subtitle(), "", document.verdict()));
    BudgetViews.find(document).map(BudgetViews::causeSentence).ifPresent(lines::add);
    for (FindingText finding : FindingText.of(document)) {
      lines.add("");
      finding.lines().forEach(line -> lines.add("  " + line));
    }
    List<String> caveats = new Verdict(document).caveats();
    if (!caveats.isEmpty()) {
      lines.add("");
      lines.addAll(caveats);
    }
    return lines;
  }

  public static String report(Document document) {
    List<String> lines = head(document);
    lines.add("");
    if (document.isListing()) {
      lines.addAll(TextTable.lines(Frames.listing(document), Integer.MAX_VALUE));
      return Terminal.join(lines);
    }
    lines.addAll(Overview.facts(document));
    lines.addAll(List.of("", "Layers with the largest own error:"));
    Table worst = Frames.worst(document, WORST_LAYERS);
    String overall = Pair.overall(document).name(document) + " SQNR";
    String[] columns =
        worst.columnNames().stream()
            .filter(name -> name.equals(overall) || NARROW_COLUMNS.contains(name))
            .toArray(String[]::new);
    lines.addAll(TextTable.lines(worst.selectColumns(columns), Integer.MAX_VALUE));
    return Terminal.join(lines);
  }

  public static String repair(RepairDocument repair) {
    var lines =
        new ArrayList<>(
            List.of(repair.title(), "", repair.verdict(), "  " + repair.after().recipe()));
    repair.notes().forEach(note -> lines.add("  " + note));
    addTables(
        lines,
        List.of(RepairViews.summary(repair), RepairViews.fixes(repair), RepairViews.curve(repair)));
    return Terminal.join(lines);
  }

  /** Adds each table that has rows, under its name. */
  static void addTables(List<String> lines, List<Table> tables) {
    for (Table table : tables) {
      if (!table.isEmpty()) {
        lines.addAll(List.of("", table.name() + ":"));
        lines.addAll(TextTable.lines(table, Integer.MAX_VALUE));
      }
    }
  }

  /** Each text is one line, in quotes and with its line breaks escaped. */
  public static String generation(GeneratedText text) {
    UnaryOperator<String> quoted = raw -> Json.tree(raw).toString();
    var lines =
        new ArrayList<>(
            List.of(
                text.title(),
                text.verdict(),
                "  prompt  " + quoted.apply(text.prompt()),
                "  both    " + quoted.apply(text.shared())));
    if (text.part()) {
      lines.add("  float   " + quoted.apply(text.floatRest()));
      lines.add("  device  " + quoted.apply(text.deviceRest()));
    }
    return Terminal.join(lines);
  }

  /** Joins the parts that are not empty with commas. */
  static String joinNonEmpty(String... parts) {
    return Stream.of(parts).filter(part -> !part.isEmpty()).collect(joining(", "));
  }
}
