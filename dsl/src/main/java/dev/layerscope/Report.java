package dev.layerscope;

import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Results;
import dev.layerscope.compare.Settings;
import dev.layerscope.io.Io;
import dev.layerscope.repair.Search;
import dev.layerscope.toolchain.TaskMetric;
import dev.layerscope.view.Csv;
import dev.layerscope.view.Document;
import dev.layerscope.view.Frames;
import dev.layerscope.view.Html;
import dev.layerscope.view.JsonReport;
import dev.layerscope.view.LayerFinder;
import dev.layerscope.view.Plots;
import dev.layerscope.view.Text;
import java.util.List;
import java.util.Map;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** The result of a comparison, and its views. Tensors, repairs and diffs need the tools again. */
public final class Report {

  private final Basis basis;
  private final Settings settings;
  private final Document document;
  private final Map<String, Double> seconds;

  Report(Basis basis, Settings settings, Document document, Map<String, Double> seconds) {
    this.basis = basis;
    this.settings = settings;
    this.document = document;
    this.seconds = seconds;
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
        ? Plots.deviations(document)
        : Plots.columns(document, List.of(columns));
  }

  /**
   * A layer by its name, or by its module's path or the end of that. Of a module's several layers,
   * this is the last that does more than reshape.
   */
  public LayerView layer(String name) {
    return new LayerView(basis, settings, document, LayerFinder.find(results().layers(), name), 0);
  }

  /** What is wrong, worst first. Empty if nothing is. */
  public List<Finding> findings() {
    return document.diagnosis().faults().stream()
        .map(fault -> new Finding(fault, basis, results().worstSample()))
        .toList();
  }

  /** Throws an {@link AssertionError} that lists the findings, if there are any. */
  public void assertHealthy() {
    if (!document.diagnosis().faults().isEmpty()) {
      throw new AssertionError(Text.verdict(document));
    }
  }

  /** Repairs towards 30 dB, or towards this report's goal if that is higher or is a task metric. */
  public Repair repair() {
    Goal own = document.diagnosis().goal();
    return repair(
        own.metric().isPresent() || own.least() > Search.DEFAULT_GOAL.least()
            ? own
            : Search.DEFAULT_GOAL);
  }

  /** Searches for a better recipe on the calibration samples, and confirms it on this report's. */
  public Repair repair(Goal goal) {
    Trial trial = trial();
    var _ = trial.built("repair");
    var aimed =
        new Settings(
            settings.reference(),
            settings.foldsRelu(),
            settings.metrics(),
            goal.metric().map(TaskMetric::parse));
    return Workbench.withJob(
        job ->
            new Repairing(trial, aimed, goal, job)
                .run(aimed.equals(settings) ? this : trial.report(aimed, goal, job)));
  }

  /** Compares this run's tensors with another's, to find the layer at which they part. */
  public Diff diff(Report other) {
    return Workbench.withJob(job -> Diff.between(this, other, job));
  }

  Trial trial() {
    return basis.trial();
  }

  Settings settings() {
    return settings;
  }

  Map<String, Double> seconds() {
    return seconds;
  }

  Document document() {
    return document;
  }

  /** What else is worth knowing, such as a failed self-check. */
  public List<String> notes() {
    return document.diagnosis().notes();
  }

  /** Every figure, as plain data. */
  public Results results() {
    return document.results();
  }

  /** Writes the report as strict JSON. */
  public void writeJson(String file) {
    Io.writeText(Io.path(file), JsonReport.of(document, seconds));
  }

  /** Writes {@link #layers} as CSV, with every digit. */
  public void writeCsv(String file) {
    Io.writeText(Io.path(file), Csv.of(document));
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
