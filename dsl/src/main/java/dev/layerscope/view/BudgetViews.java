package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Range;
import dev.layerscope.finding.Budget;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.report.Modules;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Palette;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.node.ObjectNode;

/** A report's loss budget as frames, as a plot and as sentences. */
public record BudgetViews(Document document, Budget budget) {

  private static final double WORTH_NAMING = 0.005;
  private static final int MOST_NAMED = 5;
  private static final int LABEL_LENGTH = 36;

  /** A cause's part of a bar. Its width is in CSS. */
  public record Segment(String label, String width, String colour) {}

  public static BudgetViews of(Document document) {
    document.requireCompared("a loss budget");
    return find(document)
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "This report has no loss budget: its outputs have no noise or no meaning, or an earlier Layerscope saved it. See its findings, or compare the model again."));
  }

  public static Optional<BudgetViews> find(Document document) {
    return document.diagnosis().budget().map(budget -> new BudgetViews(document, budget));
  }

  /** The noise by cause, as the parts of one bar. */
  public List<Segment> segments() {
    var segments = new ArrayList<Segment>();
    int others = 0;
    for (Budget.Share one : withRemainder(budget.causes())) {
      if (one.share() >= WORTH_NAMING) {
        Optional<String> ofFinding = FindingText.colour(document, one.name());
        String colour = ofFinding.isPresent() ? ofFinding.get() : Palette.grey(others++);
        String width = Numbers.fixed(Math.floor(1000 * one.share()) / 10, 1) + "%";
        segments.add(new Segment(describe(one), width, colour));
      }
    }
    return segments;
  }

  public Table byCause() {
    return table("cause", budget.causes());
  }

  public Table byModule() {
    return table("module", budget.modules());
  }

  private List<Budget.Share> withRemainder(List<Budget.Share> shares) {
    return Stream.concat(shares.stream(), Stream.of(remainder())).toList();
  }

  private Budget.Share remainder() {
    return new Budget.Share("remainder", budget.remainder());
  }

  private Table table(String by, List<Budget.Share> shares) {
    List<Budget.Share> rows = withRemainder(shares);
    return new TextTable(title() + ", by " + by)
        .addColumns(
            StringColumn.create(by, Lists.transform(rows, Budget.Share::name)),
            Frames.numbers(
                "share", Numbers::percent, rows.stream().mapToDouble(Budget.Share::share)),
            Frames.numbers(
                "SQNR of that share",
                Field.Format.DECIBELS,
                rows.stream().mapToDouble(row -> budget.sqnr() - 10 * Math.log10(row.share()))));
  }

  private String title() {
    return "The noise of " + budget.layer() + " (" + Numbers.decibels(budget.sqnr()) + ")";
  }

  public Figure plot() {
    int moduleBars = shown(budget.modules()).size();
    int allBars = moduleBars + shown(budget.causes()).size();
    var chart = new Chart(document.title() + ": loss budget", 150 + 24 * allBars + 90);
    double split = (moduleBars + 1.0) / (allBars + 2);
    double gap = 1.6 / (allBars + 2);
    var upper = new Range(Math.min(0.9, split + gap), 1);
    var lower = new Range(0, Math.max(0.1, split - gap));
    String across = "Share of the noise, in %, at " + Numbers.decibels(budget.sqnr());
    bars(chart, upper, "By cause", "", budget.causes(), Palette.BLUE);
    bars(chart, lower, "By module", across, budget.modules(), Palette.GREEN);
    return chart.figure(toString());
  }

  /** The shares that get a bar, from the bottom of the panel to its top. */
  private List<Budget.Share> shown(List<Budget.Share> shares) {
    return withRemainder(shares.stream().filter(one -> one.share() >= WORTH_NAMING).toList())
        .reversed();
  }

  private void bars(
      Chart chart,
      Range height,
      String heading,
      String across,
      List<Budget.Share> shares,
      String colour) {
    List<Budget.Share> rows = shown(shares);
    List<Integer> places = IntStream.range(0, rows.size()).boxed().toList();
    Chart.Panel panel = chart.panel(new Range(0.22, 1), height, across, "");
    panel.heading(heading);
    panel.across.set("range", Json.tree(List.of(0, 100)));
    panel.up.set("range", Json.tree(List.of(-0.6, rows.size() - 0.4)));
    panel.up.put("showgrid", false).set("tickvals", Json.tree(places));
    List<String> labels = Lists.transform(rows, row -> Modules.tail(row.name(), LABEL_LENGTH));
    panel.up.set("ticktext", Json.tree(Lists.transform(labels, Chart::text)));
    List<Float> percents = Lists.transform(rows, row -> (float) (100 * row.share()));
    ObjectNode trace = Json.object("orientation", "h", "x", percents, "y", places);
    trace.set("marker", Json.object("color", colour)).put("hoverinfo", "text");
    trace.set("hovertext", Json.tree(Lists.transform(rows, row -> Chart.text(describe(row)))));
    panel.add("bar", "", trace);
  }

  String causeSentence() {
    return "Noise by cause: %s; %s.".formatted(largest(budget.causes()), describe(remainder()));
  }

  String moduleSentence() {
    return "Noise by module: " + largest(budget.modules()) + ".";
  }

  private static String largest(List<Budget.Share> shares) {
    String named =
        shares.stream()
            .filter(one -> one.share() >= WORTH_NAMING)
            .limit(MOST_NAMED)
            .map(BudgetViews::describe)
            .collect(joining(", "));
    return named.isEmpty() ? "none" : named;
  }

  private static String describe(Budget.Share share) {
    return share.name() + " " + Numbers.percent(share.share());
  }

  @Override
  public String toString() {
    return byCause() + "\n\n" + byModule();
  }
}
