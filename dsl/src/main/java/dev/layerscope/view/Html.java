package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Strings;
import com.google.common.html.HtmlEscapers;
import dev.layerscope.io.Numbers;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.NumericColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.columns.Column;

/** Fragments for a notebook. They take their colours from its theme, and escape all text. */
public final class Html {
  private static final int MOST_ROWS = 300;
  private static final Pattern DECIBELS = Pattern.compile(" (SQNR|dB)$");
  private static final Pattern PAIR = Pattern.compile("([FWQ])-([QD]) SQNR");
  private static final int LONGEST_UNBROKEN_PATH = 32;
  private static final double TINTED_BELOW_DB = 25;

  private Html() {}

  /** The verdict, the findings and the outputs. */
  public static String overview(Document document) {
    var html = new StringBuilder();
    html.append(
        "<p><b>%s</b><br>%s</p>".formatted(escape(document.title()), escape(document.subtitle())));
    html.append(openVerdict(document.diagnosis().faults().isEmpty(), document.verdict()));
    new Verdict(document).caveats().forEach(line -> html.append("<br>").append(escape(line)));
    Overview.findings(document).forEach(finding -> html.append(finding(finding)));
    return wrap(html + "</div><p>" + lines(Overview.facts(document)) + "</p>");
  }

  private static String finding(List<String> finding) {
    return "<div style=\"margin-top:6px\"><b>%s</b><br>%s</div>"
        .formatted(escape(finding.getFirst()), lines(finding.subList(1, finding.size())));
  }

  /** A heading with lines under it, any findings, and named figures that wrap. */
  static String card(
      String title,
      List<String> lines,
      List<List<String>> findings,
      List<Map.Entry<String, String>> figures) {
    return wrap(
        "<p><b>%s</b><br>%s</p>%s<div>%s</div>"
            .formatted(
                escape(title),
                lines(lines),
                findings.isEmpty()
                    ? ""
                    : bar(false)
                        + findings.stream().map(Html::finding).collect(joining())
                        + "</div>",
                figures.stream()
                    .map(
                        figure ->
                            "<div style=\"display:inline-block;margin:0 18px 6px 0\"><small>%s</small><br><b>%s</b></div>"
                                .formatted(escape(figure.getKey()), content(figure.getValue())))
                    .collect(joining())));
  }

  /** Both verdicts, what differs, and the layers that changed most. */
  public static String pair(PairDocument pair) {
    return wrap(
        pair.sides().stream()
                .map(
                    side ->
                        openVerdict(side.document().diagnosis().faults().isEmpty(), side.title())
                            + "<br>"
                            + lines(side.verdict())
                            + "</div>")
                .collect(joining())
            + "<p>"
            + lines(pair.facts())
            + "</p>"
            + frame(pair.largestChanges()));
  }

  /** The verdict, the recipe, and the tables of a repair. */
  public static String repair(RepairDocument repair) {
    return wrap(
        "<p><b>%s</b></p>%s<div style=\"margin-top:6px\"><code>%s</code></div>%s</div>%s%s"
            .formatted(
                escape(repair.title()),
                openVerdict(repair.reached(), repair.verdict()),
                escape(repair.after().recipe()),
                repair.notes().isEmpty() ? "" : "<p>" + lines(repair.notes()) + "</p>",
                frame(RepairViews.summary(repair)),
                repair.outcome().steps().isEmpty()
                    ? ""
                    : "<br>" + frame(RepairViews.fixes(repair))));
  }

  /** The time of an inference, and the costliest layers. */
  public static String timing(TimingDocument timing) {
    List<String> summary = timing.summary();
    return wrap(
        "<p><b>%s</b><br>%s</p>%s"
            .formatted(
                escape(summary.getFirst()),
                lines(summary.subList(1, summary.size())),
                frame(timing.costliest())));
  }

  /** A verdict over rows of text, which wrap. */
  static String checks(boolean good, String verdict, List<List<String>> rows) {
    Function<String, String> cell =
        text -> "<td style=\"text-align:left;white-space:pre-wrap\">" + escape(text) + "</td>";
    return wrap(
        openVerdict(good, verdict)
            + "</div>"
            + rows.stream()
                .map(row -> row.stream().map(cell).collect(joining("", "<tr>", "</tr>")))
                .collect(joining("", "<table style=\"margin:0;table-layout:auto\">", "</table>")));
  }

  private static String openVerdict(boolean good, String verdict) {
    return bar(good) + "<b>" + escape(verdict) + "</b>";
  }

  private static String bar(boolean good) {
    return "<div style=\"border-left:4px solid %s;padding-left:10px;margin:8px 0\">"
        .formatted(good ? Palette.GREEN : Palette.ALARM);
  }

  /** Any frame. A long one is cut in the middle, and scrolls. */
  public static String table(Table table) {
    int hidden = table.rowCount() - MOST_ROWS;
    return wrap(
        "%s<small>%s, %s%s</small>"
            .formatted(
                frame(table),
                Numbers.count(table.rowCount(), "row"),
                Numbers.count(table.columnCount(), "column"),
                hidden > 0 ? "; " + hidden + " rows in the middle are not shown" : ""));
  }

  private static String frame(Table table) {
    var html =
        new StringBuilder(
            "<div><b>%s</b></div>".formatted(escape(Strings.nullToEmpty(table.name()))));
    html.append(
        "<div style=\"max-height:32em;overflow:auto\"><table style=\"margin:0;table-layout:auto\"><thead><tr><th></th>");
    table
        .columns()
        .forEach(
            column ->
                html.append("<th%s>%s</th>".formatted(alignment(column), escape(column.name()))));
    html.append("</tr></thead><tbody>");
    int hidden = Math.max(0, table.rowCount() - MOST_ROWS);
    for (int row = 0; row < table.rowCount(); row++) {
      if (hidden > 0 && row == MOST_ROWS / 2) {
        html.append("<tr><th>…</th></tr>");
        row += hidden;
      }
      html.append("<tr><th>").append(row).append("</th>");
      for (Column<?> column : table.columns()) {
        html.append(
            isNan(table, column, row)
                ? "<td%s>NaN</td>".formatted(filled(Grade.of(Double.NaN)))
                : cell(column, row, ""));
      }
      html.append("</tr>");
    }
    return html + "</tbody></table></div>";
  }

  /** To a frame, NaN is an empty cell. The note of a table of layers tells the two apart. */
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

  private static String filled(Grade grade) {
    return " style=\"background-color:%s;color:%s\"".formatted(grade.fill(), grade.ink());
  }

  private static String content(String text) {
    return switch (text) {
      case Fields.BEYOND_LIMITS -> "<b style=\"color:#D55E00\">" + text + "</b>";
      case Fields.UNMEASURED -> "<i>" + text + "</i>";
      default -> escape(text);
    };
  }

  /**
   * A cell of a frame, with further {@code attributes}. A low SQNR is tinted, the more the lower.
   */
  static String cell(Column<?> column, int row, String attributes) {
    if (column.isMissing(row)) {
      return "<td" + attributes + "></td>";
    }
    if (column.name().matches("module|fix")
        && column.getString(row).length() > LONGEST_UNBROKEN_PATH) {
      // A long path would push the figures out of sight.
      return "<td style=\"text-align:left;min-width:16em\"%s>%s</td>"
          .formatted(attributes, escape(column.getString(row)).replace(".", ".<wbr>"));
    }
    String style = alignment(column);
    if (column instanceof DoubleColumn numbers && DECIBELS.matcher(column.name()).find()) {
      Grade grade = Grade.of(numbers.getDouble(row));
      style =
          switch (grade.kind()) {
            case NUMBER ->
                grade.decibels() >= TINTED_BELOW_DB
                    ? ""
                    : " style=\"background-color:rgba(213,94,0,%s)\""
                        .formatted(
                            Numbers.fixed(
                                Math.min(0.6, 0.08 + (TINTED_BELOW_DB - grade.decibels()) / 50),
                                2));
            case BROKEN -> filled(grade);
            case EXACT, UNMEASURED -> " style=\"color:" + Palette.BLUE + ";font-style:italic\"";
          };
    }
    return "<td" + style + attributes + ">" + content(column.getString(row)) + "</td>";
  }

  static String alignment(Column<?> column) {
    return column instanceof NumericColumn<?>
        ? ""
        : " style=\"text-align:left;white-space:nowrap\"";
  }

  /** The classes keep MathJax from reading a name with dollar signs as a formula. */
  private static String wrap(String html) {
    return "<div class=\"tex2jax_ignore mathjax_ignore\">" + html + "</div>";
  }

  private static String lines(List<String> lines) {
    return lines.stream()
        .map(
            line ->
                line.startsWith(Overview.CODE)
                    ? "<code>" + escape(line.substring(Overview.CODE.length())) + "</code>"
                    : escape(line.strip()))
        .collect(joining("<br>"));
  }

  static String escape(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }
}
