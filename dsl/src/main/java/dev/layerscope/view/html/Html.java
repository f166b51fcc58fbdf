package dev.layerscope.view.html;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.check.Check;
import dev.layerscope.report.Document;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.report.GeneratedText;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.Verdict;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.BudgetViews;
import dev.layerscope.view.CheckViews;
import dev.layerscope.view.EvaluationViews;
import dev.layerscope.view.Fields;
import dev.layerscope.view.FindingText;
import dev.layerscope.view.LayerCard;
import dev.layerscope.view.Overview;
import dev.layerscope.view.PairDocument;
import dev.layerscope.view.RepairViews;
import dev.layerscope.view.SweepViews;
import dev.layerscope.view.TimingDocument;
import dev.layerscope.view.chart.Grade;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;
import tech.tablesaw.columns.Column;

/** Fragments for a notebook. They take their colours from its theme. */
public final class Html {
  private static final int MOST_ROWS = 300;
  private static final Pattern PAIR = Pattern.compile("([FWQ])-([QD]) SQNR");

  record Frame(String name, List<Cell> headings, List<Row> rows) {}

  /** {@code afterGap} marks the row before which others are left out. */
  record Row(int index, boolean afterGap, List<Cell> cells) {}

  private Html() {}

  /** The verdict, the noise by cause, the findings, and then the caveats and the outputs. */
  public static String overview(Document document) {
    return overview(document, Overview.facts(document));
  }

  static String overview(Document document, List<String> facts) {
    return fragment(
        "overview",
        Map.of(
            "document", document,
            "caveats", new Verdict(document).caveats(),
            "budget", BudgetViews.find(document).map(BudgetViews::segments).orElse(List.of()),
            "findings", FindingText.of(document),
            "facts", facts));
  }

  /** A layer's source line, findings and main numbers. */
  public static String layer(Document document, Layer layer) {
    List<Map.Entry<String, Cell>> numbers =
        Lists.transform(
            LayerCard.mainFields(document, layer),
            field -> Map.entry(field.name(), new Cell("", field.print(layer))));
    return fragment(
        "layer",
        Map.of(
            "head", LayerCard.head(layer),
            "findings", LayerCard.findings(document, layer),
            "numbers", numbers));
  }

  /** Both verdicts, what differs, and the layers that changed most. */
  public static String pair(PairDocument pair) {
    return fragment("pair", Map.of("pair", pair, "changes", frame(pair.largestChanges())));
  }

  /** The verdict, the recipe, and the tables of a repair. */
  public static String repair(RepairDocument repair) {
    Frame summary = frame(RepairViews.summary(repair));
    Frame fixes = frame(RepairViews.fixes(repair));
    return fragment("repair", Map.of("repair", repair, "summary", summary, "fixes", fixes));
  }

  /** The verdict, the scores and the samples that changed most. */
  public static String evaluation(EvaluationViews views) {
    EvaluationDocument document = views.document();
    return summary(
        List.of(document.title(), views.subtitle()),
        document.changed().isEmpty(),
        Stream.concat(views.verdict().stream(), document.caveats().stream()).toList(),
        List.of(views.scores(), views.mostChanged()));
  }

  /** The verdict and the rows of a sweep. */
  public static String sweep(SweepViews views) {
    return summary(
        List.of(views.document().model(), views.subtitle()),
        views.document().hasRowThatMeetsGoal(),
        views.verdict(),
        List.of(views.brief().removeColumns("row")));
  }

  private static String summary(
      List<String> heading, boolean good, List<String> verdict, List<Table> tables) {
    List<Frame> frames =
        tables.stream().filter(table -> !table.isEmpty()).map(Html::frame).toList();
    return fragment(
        "summary", Map.of("heading", heading, "good", good, "verdict", verdict, "frames", frames));
  }

  /** The time of an inference, and the costliest layers. */
  public static String timing(TimingDocument timing) {
    return fragment(
        "timing", Map.of("summary", timing.summary(), "costliest", frame(timing.costliest())));
  }

  /** The two texts side by side, marked from where they part. */
  public static String generation(GeneratedText text) {
    return fragment("generation", Map.of("text", text));
  }

  public static String checks(List<Check> checks) {
    boolean passed = checks.stream().noneMatch(Check::hasFailed);
    List<List<String>> rows =
        Lists.transform(checks, one -> List.of(CheckViews.status(one), one.subject(), one.found()));
    return fragment(
        "checks", Map.of("passed", passed, "verdict", CheckViews.verdict(checks), "rows", rows));
  }

  /** Any frame. A long one is cut in the middle, and scrolls. */
  public static String table(Table table) {
    int rows = table.rowCount();
    String size = Numbers.count(rows, "row") + ", " + Numbers.count(table.columnCount(), "column");
    return fragment(
        "table", Map.of("table", frame(table), "size", size, "hidden", rows - MOST_ROWS));
  }

  private static Frame frame(Table table) {
    int hidden = Math.max(0, table.rowCount() - MOST_ROWS);
    var rows = new ArrayList<Row>();
    for (int shown = 0; shown < table.rowCount() - hidden; shown++) {
      int row = shown < MOST_ROWS / 2 ? shown : shown + hidden;
      List<Cell> cells = Lists.transform(table.columns(), column -> cell(table, column, row));
      rows.add(new Row(row, hidden > 0 && shown == MOST_ROWS / 2, cells));
    }
    return new Frame(Strings.nullToEmpty(table.name()), Cell.headings(table), rows);
  }

  private static Cell cell(Table table, Column<?> column, int row) {
    return isNan(table, column, row)
        ? Cell.nan(Cell.style(Grade.of(Double.NaN)))
        : Cell.of(column, row);
  }

  /** To a frame, NaN is an empty cell. In a table of layers, the note tells the two apart. */
  private static boolean isNan(Table table, Column<?> column, int row) {
    Matcher pair = PAIR.matcher(column.name());
    return pair.matches()
        && column.isMissing(row)
        && table.containsColumn("note")
        && !(pair.group(2).equals("D")
            && table.containsColumn("device")
            && table.getString(row, "device").equals(Fields.UNMEASURED))
        && Stream.of(pair.group(1), pair.group(2))
            .anyMatch(side -> table.getString(row, "note").contains(side + " holds NaN"));
  }

  private static String fragment(String template, Map<String, Object> values) {
    var context = new HashMap<>(values);
    context.put("fragment", template);
    return Templates.render("fragment", context);
  }
}
