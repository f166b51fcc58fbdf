package dev.layerscope;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.analysis.RepairRun;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.ReportDiff;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.api.Results;
import dev.layerscope.bundle.BundleWriter;
import dev.layerscope.disk.Format;
import dev.layerscope.forecast.Preview;
import dev.layerscope.io.OutputFile;
import dev.layerscope.repair.Search;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFinder;
import dev.layerscope.session.Session;
import dev.layerscope.view.BudgetViews;
import dev.layerscope.view.ColumnPlot;
import dev.layerscope.view.Csv;
import dev.layerscope.view.DepthPlot;
import dev.layerscope.view.Frames;
import dev.layerscope.view.HeatMap;
import dev.layerscope.view.JsonReport;
import dev.layerscope.view.ModuleFrame;
import dev.layerscope.view.PairDocument;
import dev.layerscope.view.Text;
import dev.layerscope.view.TokenFrame;
import dev.layerscope.view.diagram.FoldedGraph;
import dev.layerscope.view.html.Html;
import dev.layerscope.view.html.Page;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** The result of a comparison, and its views. Tensors, repairs and diffs need the tools again. */
public final class Report {

  private final ReportData data;
  private final Document document;

  Report(ReportData data) {
    this.data = data;
    document = data.document();
  }

  /** One row for each layer, in graph order, with every column. */
  public Table layers() {
    return Frames.layers(document);
  }

  /** The {@code count} layers that add the most error themselves, with the main columns. */
  public Table worst(int count) {
    if (count < 0) {
      throw new LayerscopeException(
          "Cannot list the worst " + count + " layers. Ask for 0 or more.");
    }
    return Frames.worst(document, count);
  }

  /** The deviations along the graph; or, if any are named, those columns of {@link #layers}. */
  public Figure plot(String... columns) {
    return columns.length == 0
        ? DepthPlot.deviations(document)
        : ColumnPlot.of(document, List.of(columns));
  }

  /** For a language model, a row for each position: the token of each side, the margin and KL. */
  public Table tokens() {
    return TokenFrame.of(document);
  }

  /** One row for each method and each numbered block, over all the steps. */
  public Table blocks() {
    return ModuleFrame.blocks(document);
  }

  /** The cumulative SQNR of each layer in each sample; for a language model, at each position. */
  public Figure heatMap() {
    return HeatMap.of(document);
  }

  /** The whole graph. The modules around the worst layers are unfolded first. */
  public GraphView graph() {
    return new GraphView(FoldedGraph.whole(document));
  }

  /** The graph of one module, by its path, the end of that, or the name of a layer in it. */
  public GraphView graph(String module) {
    return new GraphView(FoldedGraph.of(document, module));
  }

  /** One row for each module, as deep in the model as still fits a screen. */
  public Table modules() {
    return ModuleFrame.of(document, ModuleFrame.fittingDepth(document));
  }

  /** One row for each module whose path has {@code depth} names. */
  public Table modules(int depth) {
    if (depth < 1) {
      throw new LayerscopeException(
          "Cannot list the modules at depth " + depth + ". Ask for 1 or more.");
    }
    return ModuleFrame.of(document, depth);
  }

  /** This report's numbers beside another's: of another recipe, place, version or day. */
  public SideBySide beside(Report other) {
    return new SideBySide(PairDocument.of(document, other.document));
  }

  /** The versions, seeds and content hashes that the numbers rest on. */
  public Table provenance() {
    return Frames.provenance(document.provenance());
  }

  /**
   * A layer by its name, or by its module's path or the end of that. Of a module's several layers,
   * this is the last that does more than reshape.
   */
  public LayerView layer(String name) {
    int position = LayerFinder.position(Lists.transform(results().layers(), Layer::info), name);
    return new LayerView(data, position, OptionalInt.empty());
  }

  /** What is wrong, worst first. Empty if nothing is. */
  public List<Finding> findings() {
    return document.findings().stream().map(finding -> new Finding(finding, data)).toList();
  }

  /** The noise of the worst output, split by cause and by module. */
  public LossBudget budget() {
    return new LossBudget(BudgetViews.of(document));
  }

  /** Throws an {@link AssertionError} that lists the findings, if there are any. */
  public void assertHealthy() {
    if (!document.findings().isEmpty()) {
      throw new AssertionError(Text.verdict(document));
    }
  }

  /**
   * Repairs towards 30 dB, or towards this report's goal if that is higher or is a task metric. A
   * bundle gives the repair that was saved in it.
   */
  public Repair repair() {
    return data.source()
        .savedRepair()
        .map(saved -> new Repair(this, saved))
        .orElseGet(() -> repair(RepairLimits.NONE));
  }

  /** As {@link #repair()}, within limits. */
  public Repair repair(RepairLimits limits) {
    Goal own = document.goal();
    boolean keepsOwn = own.metric().isPresent() || own.least() > Search.DEFAULT_GOAL.least();
    return repair(keepsOwn ? own : Search.DEFAULT_GOAL, limits);
  }

  /** Searches for a better recipe on the calibration samples, and confirms it on this report's. */
  public Repair repair(Goal goal) {
    return repair(goal, RepairLimits.NONE);
  }

  /** As {@link #repair(Goal)}, within limits. */
  public Repair repair(Goal goal, RepairLimits limits) {
    return Session.withJob(
        job -> {
          RepairRun run = RepairRun.of(data.source().whole(), goal, limits, job);
          ReportData before = run.before(data);
          return new Repair(before.equals(data) ? this : new Report(before), run.run(before));
        });
  }

  /**
   * Forecasts another recipe on the host, from this report's graph, with no quantization or
   * lowering.
   */
  public WhatIf whatIf(Recipe recipe) {
    Preview preview =
        Session.withJob(job -> data.source().analysis().preview(recipe, document, job));
    return new WhatIf(preview, document.goal(), results());
  }

  /** Compares this run's tensors with another's, to find the layer at which they part. */
  public Diff diff(Report other) {
    return Session.withJob(job -> new Diff(ReportDiff.between(data, other.data, job)));
  }

  ReportData data() {
    return data;
  }

  /** What else is worth knowing, such as a failed self-check. */
  public List<String> notes() {
    return document.diagnosis().notes();
  }

  /** Every number, as plain data. */
  public Results results() {
    return document.results();
  }

  /** Writes the report as strict JSON. */
  public void writeJson(String file) {
    OutputFile.of(file, Format.JSON).writeText(JsonReport.of(document, data.seconds()));
  }

  /** Writes {@link #layers} as CSV, with every digit. */
  public void writeCsv(String file) {
    OutputFile.of(file, Format.CSV).writeText(Csv.of(document));
  }

  /** Writes one page with every view, which needs no network. */
  @CanIgnoreReturnValue
  public Path writeHtml(String file) {
    return Page.write(file, document, data::histograms, Optional.empty());
  }

  /** Writes a {@code .scope} bundle, which {@link Layerscope#open} reads with Java alone. */
  @CanIgnoreReturnValue
  public Path save(String file, Include... included) {
    return BundleWriter.write(file, data, Optional.empty(), included);
  }

  /** The verdict, the findings and the outputs, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.overview(document);
  }

  @Override
  public String toString() {
    return Text.report(document);
  }
}
