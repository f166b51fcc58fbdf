package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import dev.layerscope.diagnose.Fault;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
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

  /** The title, the verdict and the findings. */
  public static String verdict(Document document) {
    return join(head(document));
  }

  public static String finding(Fault fault) {
    return join(Overview.finding(fault));
  }

  private static List<String> head(Document document) {
    var lines =
        new ArrayList<>(List.of(document.title(), document.subtitle(), "", document.verdict()));
    lines.addAll(new Verdict(document).caveats());
    Overview.findings(document).forEach(finding -> finding.forEach(line -> lines.add("  " + line)));
    return lines;
  }

  public static String report(Document document) {
    List<String> lines = head(document);
    lines.add("");
    if (document.isListing()) {
      lines.addAll(TextTable.lines(Frames.listing(document), Integer.MAX_VALUE));
      return join(lines);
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
    return join(lines);
  }

  public static String repair(RepairDocument repair) {
    var lines =
        new ArrayList<>(
            List.of(repair.title(), "", repair.verdict(), "  " + repair.after().recipe()));
    repair.notes().forEach(note -> lines.add("  " + note));
    for (Table table :
        List.of(
            RepairViews.summary(repair), RepairViews.fixes(repair), RepairViews.curve(repair))) {
      if (!table.isEmpty()) {
        lines.addAll(List.of("", table.name() + ":"));
        lines.addAll(TextTable.lines(table, Integer.MAX_VALUE));
      }
    }
    return join(lines);
  }

  /** Names come from users' models, and must not steer the terminal. */
  static String join(List<String> lines) {
    return lines.stream()
        .map(line -> line.replaceAll("\\p{Cc}", "?").stripTrailing())
        .collect(joining("\n"));
  }
}
