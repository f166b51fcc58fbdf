package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.Multimaps;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.report.SweepDocument;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Palette;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** The frame, the plot and the sentences of a sweep. */
public record SweepViews(SweepDocument document) {
  private static final int LONGEST_FAILURE = 200;
  private static final Set<String> NOT_BRIEF =
      Set.of("activation bytes", "low", "high", "findings", "failure");

  public String subtitle() {
    return "%s, %s, on the emulator"
        .formatted(
            Numbers.count(document.rows().size(), "row"),
            Numbers.count(document.samples(), "sample"));
  }

  /** The cheapest row that meets the goal, or else the most accurate; and why rows failed. */
  public List<String> verdict() {
    List<SweepDocument.Row> rows = document.rows();
    Optional<SweepDocument.Row> cheapest =
        rows.stream()
            .filter(document::meetsGoal)
            .min(Comparator.comparingLong(SweepDocument::cost));
    Optional<SweepDocument.Row> best =
        rows.stream().filter(document::isBest).max(document.byAccuracy());
    var lines = new ArrayList<String>();
    lines.add(
        cheapest
            .map(
                row ->
                    "The cheapest row that meets the goal of %s is %s."
                        .formatted(goal(), describe(row)))
            .orElse(
                best.isEmpty()
                    ? "No row has a result."
                    : "No row meets the goal of %s.".formatted(goal())));
    best.filter(row -> !cheapest.equals(Optional.of(row)))
        .ifPresent(row -> lines.add("The most accurate is %s.".formatted(describe(row))));
    document
        .floatMisses()
        .ifPresent(
            figure ->
                lines.add(
                    "The float model itself has %s, and misses the goal. If lower is better, use atMost(...) or --at-most."
                        .formatted(Numbers.brief(figure))));
    lines.addAll(document.caveats());
    for (SweepDocument.Row row : rows) {
      row.failure()
          .ifPresent(
              reason ->
                  lines.add(
                      "Row %s failed. %s"
                          .formatted(
                              rows.indexOf(row),
                              Ascii.truncate(oneLine(reason), LONGEST_FAILURE, "..."))));
    }
    return lines;
  }

  private String goal() {
    Goal goal = document.effectiveGoal();
    return goal.metric().isPresent() && !goal.toString().startsWith("at most")
        ? "at least " + goal
        : goal.toString();
  }

  private String describe(SweepDocument.Row row) {
    return "row %s, %s on %s, with %s"
        .formatted(document.rows().indexOf(row), row.recipe(), row.target(), figure(row));
  }

  private String figure(SweepDocument.Row row) {
    double figure = document.figure(row);
    return document.figureName().equals("worst dB")
        ? Numbers.decibels(figure)
        : document.figureName() + " " + Numbers.brief(figure);
  }

  private static String oneLine(String text) {
    return CharMatcher.whitespace().trimAndCollapseFrom(text, ' ');
  }

  /** A row for each pair of a recipe and a target. */
  public Table table() {
    List<SweepDocument.Row> rows = document.rows();
    Table table =
        new TextTable("Sweep of " + document.model())
            .addColumns(
                LongColumn.create("row", LongStream.range(0, rows.size())),
                text("recipe", row -> row.recipe().toString()),
                text("soc", row -> row.target().soc().name()),
                text("target", row -> row.target().toString()),
                numbers(
                    "worst dB",
                    Field.Format.DECIBELS,
                    row -> row.report().map(own -> own.results().worstSqnr())),
                numbers("agreement", Field.Format.NUMBER, SweepDocument.Row::agreement));
    document.metric().ifPresent(metric -> addScore(table, metric));
    if (document.metric().isEmpty() && !table.containsColumn(document.figureName())) {
      table.addColumns(
          numbers(
              document.figureName(),
              Field.Format.NUMBER,
              row -> Optional.of(document.figure(row))));
    }
    return table.addColumns(
        count("bytes", row -> row.size().map(SweepDocument.Size::bytes)),
        count("activation bytes", row -> row.size().map(SweepDocument.Size::activationBytes)),
        count("partitions", row -> row.size().map(SweepDocument.Size::partitions)),
        text(
            "goal",
            row ->
                row.failure().isPresent() ? "failed" : document.meetsGoal(row) ? "met" : "missed"),
        text("best", row -> document.isBest(row) ? "yes" : ""),
        count("findings", row -> row.report().map(own -> (long) own.findings().size())),
        text("top cause", row -> row.topCause().orElse("")),
        text("failure", row -> row.failure().map(SweepViews::oneLine).orElse("")));
  }

  private void addScore(Table table, String metric) {
    Function<SweepDocument.Row, Optional<Double>> ofFloat =
        row ->
            row.evaluation()
                .flatMap(own -> own.find(metric))
                .map(score -> score.of(Side.FLOAT).value());
    boolean taken =
        table.containsColumn(metric)
            || metric.matches("(?i)float|low|high|bytes|partitions|goal|best|findings|failure");
    table.addColumns(
        numbers(
            taken ? "score" : metric,
            Field.Format.NUMBER,
            row -> row.score(metric).map(Estimate::value)),
        numbers("low", Field.Format.NUMBER, row -> row.score(metric).map(Estimate::low)),
        numbers("high", Field.Format.NUMBER, row -> row.score(metric).map(Estimate::high)),
        numbers("float", Field.Format.NUMBER, ofFloat));
  }

  /** The main columns of {@link #table}. */
  public Table brief() {
    Table table = table();
    boolean socTells =
        document.rows().stream().map(SweepDocument.Row::target).distinct().count()
            == table.column("soc").countUnique();
    Predicate<String> hidden =
        name -> name.equals(socTells ? "target" : "soc") || NOT_BRIEF.contains(name);
    return table.removeColumns(
        table.columnNames().stream()
            .filter(hidden.or(name -> table.column(name).countMissing() == table.rowCount()))
            .toArray(String[]::new));
  }

  private StringColumn text(String name, Function<SweepDocument.Row, String> cell) {
    return StringColumn.create(name, document.rows().stream().map(cell));
  }

  private DoubleColumn numbers(
      String name, Field.Format format, Function<SweepDocument.Row, Optional<Double>> cell) {
    return Frames.numbers(
        name,
        format,
        document.rows().stream().mapToDouble(row -> cell.apply(row).orElse(Double.NaN)));
  }

  private LongColumn count(String name, Function<SweepDocument.Row, Optional<Long>> cell) {
    return Frames.counts(
        name,
        document.rows().stream()
            .map(row -> cell.apply(row).map(OptionalLong::of).orElse(OptionalLong.empty())));
  }

  public String text() {
    var lines = new ArrayList<>(List.of(document.model(), subtitle(), ""));
    lines.addAll(verdict());
    Text.addTables(lines, List.of(brief()));
    return Terminal.join(lines);
  }

  /** Whether any row has a figure that can be drawn. */
  public boolean hasPlot() {
    return !drawn().isEmpty();
  }

  private List<SweepDocument.Row> drawn() {
    return document.rows().stream()
        .filter(row -> Double.isFinite(document.figure(row)))
        .sorted(Comparator.comparingLong(SweepDocument::cost))
        .toList();
  }

  public Figure plot() {
    if (!hasPlot()) {
      throw new LayerscopeException(
          "No row of this sweep has a finite figure to draw. See its table().");
    }
    var chart = new Chart(document.model() + ": accuracy against cost", 460);
    Chart.Panel panel =
        chart.panel("MB of the program and of one inference's activations", document.figureName());
    List<SweepDocument.Row> rows = drawn();
    for (SweepDocument.Row row : rows) {
      document
          .metric()
          .flatMap(row::score)
          .ifPresent(
              own ->
                  panel.draw(
                      "95% interval",
                      Chart.Pen.line(Palette.SKY, 2),
                      List.of(
                          new Chart.Dot(megabytes(row), own.low()),
                          new Chart.Dot(megabytes(row), own.high()))));
    }
    panel.draw(
        "others",
        Chart.Pen.marks(Palette.BLUE, "circle", 9),
        rows.stream().filter(row -> !document.isBest(row)).map(this::dot).toList());
    panel.draw(
        "best for their cost",
        new Chart.Pen(Palette.ORANGE, "diamond", 13, 1.5, "solid"),
        rows.stream().filter(document::isBest).map(this::dot).toList());
    Multimaps.index(rows, row -> new Chart.Dot(megabytes(row), document.figure(row)))
        .asMap()
        .forEach(
            (place, together) ->
                panel.label(
                    place,
                    together.stream()
                        .map(row -> "" + document.rows().indexOf(row))
                        .collect(joining(", ", together.size() > 1 ? "rows " : "row ", ""))));
    return chart.figure(text());
  }

  private static double megabytes(SweepDocument.Row row) {
    return SweepDocument.cost(row) / 1e6;
  }

  private Chart.Dot dot(SweepDocument.Row row) {
    return new Chart.Dot(
        megabytes(row),
        document.figure(row),
        List.of(
            row.recipe().toString(),
            row.target().toString(),
            figure(row),
            row.topCause().orElse("")));
  }
}
