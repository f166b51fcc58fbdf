package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.disk.Format;
import dev.layerscope.io.OutputFile;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.session.Session;
import dev.layerscope.sweep.SweepRow;
import dev.layerscope.sweep.SweepRun;
import dev.layerscope.view.Csv;
import dev.layerscope.view.SweepViews;
import dev.layerscope.view.html.Html;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/**
 * Several recipes and targets on the same samples. Rows are counted from 0, with the targets of one
 * recipe together.
 */
public final class Sweep {
  private final SweepRun.Done done;
  private final SweepViews views;

  Sweep(SweepRun.Done done) {
    this.done = done;
    views = new SweepViews(done.document());
  }

  /** A row for each pair, with its accuracy, size, partitions and top cause, or why it failed. */
  public Table table() {
    return views.table();
  }

  /** Accuracy against cost. The rows that no other beats in both are marked. */
  public Figure plot() {
    return views.plot();
  }

  /** Whether any row has a finite figure, without which there is no {@link #plot}. */
  public boolean hasPlot() {
    return views.hasPlot();
  }

  /**
   * A row's report. If there are more than eight samples, it is of the eight with the lowest SQNR.
   */
  public Report report(int row) {
    SweepRow own = row(row);
    return Session.withJob(job -> new Report(own.report(job)));
  }

  /** A row's program, to evaluate, save or ship. */
  public Program program(int row) {
    ModelProgram program = row(row).program();
    return new Quantized(program.quantized()).lower(program.target());
  }

  private SweepRow row(int row) {
    if (row < 0 || row >= done.rows().size()) {
      throw new LayerscopeException(
          "There is no row %s. The rows are 0 to %s.".formatted(row, done.rows().size() - 1));
    }
    return done.rows().get(row);
  }

  /** Writes {@link #table} as CSV, with every digit. */
  public void writeCsv(String file) {
    OutputFile.of(file, Format.CSV).writeText(Csv.of(table()));
  }

  /** The verdict and the main columns, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.sweep(views);
  }

  @Override
  public String toString() {
    return views.text();
  }
}
