package dev.layerscope.view;

import dev.layerscope.compare.RunDiff;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/**
 * Two runs of one sample, tensor against tensor.
 *
 * @param sample the sample's position in the first run
 */
public record DiffDocument(Document one, Document other, int sample, List<RunDiff.Row> rows) {
  private static final double APART_DB = 20;
  // Any two recipes round differently, so runs count as parting only near their worst SQNR.
  private static final double NEAR_DB = 15;

  /** The first tensor that is far apart, or that is nearly as far apart as any. */
  public Optional<RunDiff.Row> parting() {
    double worst =
        rows.stream().mapToDouble(DiffDocument::sqnr).min().orElse(Double.POSITIVE_INFINITY);
    return rows.stream().filter(row -> sqnr(row) < Math.max(APART_DB, worst + NEAR_DB)).findFirst();
  }

  private static double sqnr(RunDiff.Row row) {
    return Double.isNaN(row.sqnr()) ? Double.NEGATIVE_INFINITY : row.sqnr();
  }

  public Table table() {
    return new TextTable("B against A, on sample " + sample)
        .addColumns(
            column("layer", RunDiff.Row::layer),
            column("module", RunDiff.Row::module),
            column("op", RunDiff.Row::op),
            Frames.numbers(
                "SQNR", Field.Format.DECIBELS, rows.stream().mapToDouble(DiffDocument::sqnr)),
            column("layer in B", RunDiff.Row::otherLayer));
  }

  private StringColumn column(String name, Function<RunDiff.Row, String> cell) {
    return StringColumn.create(name, rows.stream().map(cell));
  }

  public String text() {
    var lines = new ArrayList<>(List.of("A: " + name(one), "B: " + name(other), ""));
    List<String> differences = one.provenance().differences(other.provenance());
    if (!differences.isEmpty()) {
      lines.add(2, "What differs: " + String.join(", ", differences) + ".");
    }
    Optional<RunDiff.Row> parting = parting();
    lines.add(
        parting
            .map(row -> "They part at " + describe(row) + ".")
            .orElse("They do not part: every tensor is the same."));
    rows.stream()
        .filter(row -> sqnr(row) < Double.POSITIVE_INFINITY)
        .findFirst()
        .filter(row -> !parting.equals(Optional.of(row)))
        .ifPresent(row -> lines.add("The first to differ at all is " + describe(row) + "."));
    lines.add(
        "%s compared, on sample %s. The last is %s."
            .formatted(Numbers.count(rows.size(), "tensor"), sample, describe(rows.getLast())));
    lines.add(
        "Against its reference, the worst output is %s in A and %s in B."
            .formatted(
                Numbers.decibels(one.results().worstSqnr()),
                Numbers.decibels(other.results().worstSqnr())));
    return Terminal.join(lines);
  }

  private static String name(Document document) {
    return document.title() + ", on " + document.results().ranOn().description();
  }

  private static String describe(RunDiff.Row row) {
    String module = row.module().isEmpty() ? "" : row.module() + ", ";
    return "%s (%s%s)".formatted(row.layer(), module, Numbers.decibels(row.sqnr()));
  }
}
