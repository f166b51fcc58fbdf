package dev.layerscope;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.analysis.RepairData;
import dev.layerscope.api.Include;
import dev.layerscope.api.Recipe;
import dev.layerscope.bundle.BundleWriter;
import dev.layerscope.disk.Format;
import dev.layerscope.io.OutputFile;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.view.JsonReport;
import dev.layerscope.view.RepairPlot;
import dev.layerscope.view.RepairViews;
import dev.layerscope.view.Text;
import dev.layerscope.view.html.Html;
import dev.layerscope.view.html.Page;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Optional;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/** A better recipe, found on the calibration samples and confirmed on those of a report. */
public final class Repair {
  private final Report before;
  private final Report after;
  private final RepairData data;
  private final RepairDocument document;

  Repair(Report before, RepairData data) {
    this.before = before;
    this.data = data;
    after = new Report(data.after());
    document = data.document();
  }

  /** The repaired recipe, which prints as DSL. It is the old one if nothing helped. */
  public Recipe recipe() {
    return document.outcome().recipe();
  }

  /** The model with the repaired recipe, for the same target. */
  public Program program() {
    BuiltProgram built = data.after().source().analysis().run().requireBuilt("repair");
    return new Quantized(built.quantized()).lower(built.plan().target());
  }

  public Report before() {
    return before;
  }

  /** The repaired program on the same samples and place, judged by the repair's goal. */
  public Report after() {
    return after;
  }

  /** Whether {@link #after} meets the goal. */
  public boolean reached() {
    return document.reached();
  }

  /** Accuracy, program size and partitions, before and after. */
  public Table summary() {
    return RepairViews.summary(document);
  }

  /** The fixes in order, and what each gained on calibration samples. */
  public Table fixes() {
    return RepairViews.fixes(document);
  }

  /** Accuracy against cost, for fewer promotions and for more. It is empty if none was needed. */
  public Table curve() {
    return RepairViews.curve(document);
  }

  /** {@link #curve} as a figure. */
  public Figure plot() {
    return RepairPlot.of(document);
  }

  /** As {@link Program#writeScript}, for the repaired program. */
  @CanIgnoreReturnValue
  public Path writeScript(String file) {
    return program().writeScript(file);
  }

  /** Writes the report from before as JSON, with the repair under {@code "repaired"}. */
  public void writeJson(String file) {
    var seconds = new LinkedHashMap<>(before.data().seconds());
    seconds.put("repair", data.seconds());
    OutputFile.of(file, Format.JSON).writeText(JsonReport.of(document, seconds));
  }

  /** As {@link Report#writeHtml} for the report from before, with the repair and its effect. */
  @CanIgnoreReturnValue
  public Path writeHtml(String file) {
    return Page.write(file, document.before(), before.data()::histograms, Optional.of(document));
  }

  /**
   * As {@link Report#save}, with both reports. The opened report's {@code repair()} is this one.
   */
  @CanIgnoreReturnValue
  public Path save(String file, Include... included) {
    return BundleWriter.write(file, before.data(), Optional.of(data), included);
  }

  /** The verdict, the recipe and both tables, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.repair(document);
  }

  @Override
  public String toString() {
    return Text.repair(document);
  }
}
