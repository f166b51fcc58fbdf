package dev.layerscope.kernel;

import dev.layerscope.Capture;
import dev.layerscope.Checkup;
import dev.layerscope.Evaluation;
import dev.layerscope.Generation;
import dev.layerscope.GraphView;
import dev.layerscope.LayerView;
import dev.layerscope.LossBudget;
import dev.layerscope.Losses;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.SideBySide;
import dev.layerscope.Sweep;
import dev.layerscope.Timing;
import dev.layerscope.io.Json;
import dev.layerscope.picture.Pictures;
import dev.layerscope.view.chart.Plotly;
import dev.layerscope.view.html.Html;
import io.github.spencerpark.jupyter.kernel.BaseKernel;
import io.github.spencerpark.jupyter.kernel.display.DisplayData;
import io.github.spencerpark.jupyter.kernel.display.mime.MIMEType;
import java.util.Base64;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.node.ObjectNode;

/** How frames, figures and reports look in a notebook. */
final class Renderers {
  private static final String PLOTLY = "application/vnd.plotly.v1+json";
  private static final int WORST_LAYERS = 8;

  private final BaseKernel kernel;

  private Renderers(BaseKernel kernel) {
    this.kernel = kernel;
  }

  /**
   * A view of several parts is several outputs, since Jupyter shows one form of each. The last has
   * the text.
   */
  static void register(BaseKernel kernel) {
    var all = new Renderers(kernel);
    Plot.showWith(figure -> kernel.display(kernel.getRenderer().render(figure)));
    all.add(Table.class, Renderers::table);
    all.add(Figure.class, Renderers::figureAndText);
    all.add(Report.class, all::report);
    all.add(Repair.class, all::repair);
    all.add(LayerView.class, all::layer);
    all.add(
        SideBySide.class, (pair, output) -> all.overview(pair.overviewHtml(), pair.plot(), output));
    all.add(
        Timing.class,
        (timing, output) -> all.overview(timing.overviewHtml(), timing.plot(), output));
    all.add(Generation.class, (text, output) -> output.putHTML(text.overviewHtml()));
    all.add(Evaluation.class, (evaluation, output) -> output.putHTML(evaluation.overviewHtml()));
    all.add(Sweep.class, all::sweep);
    all.add(GraphView.class, Renderers::graph);
    all.add(LossBudget.class, (budget, output) -> figure(budget.plot(), output));
    all.add(Losses.class, (losses, output) -> figure(losses.plot(), output));
    all.add(Capture.class, (capture, output) -> table(capture.table(), output));
    all.add(Checkup.class, (checkup, output) -> output.putHTML(checkup.toHtml()));
  }

  /** Loads Tablesaw, which looks through the class path for its readers when it is first used. */
  static void warmUp() {
    var _ = Html.table(Table.create(StringColumn.create("", "")));
  }

  private <T> void add(Class<T> type, BiConsumer<T, DisplayData> fill) {
    kernel
        .getRenderer()
        .createRegistration(type)
        .preferring(MIMEType.TEXT_HTML)
        .register((value, context) -> fill.accept(value, context.getOutputContainer()));
  }

  private void display(Consumer<DisplayData> fill) {
    var output = new DisplayData();
    fill.accept(output);
    kernel.display(output);
  }

  private static void table(Table table, DisplayData output) {
    output.putHTML(Html.table(table));
  }

  /** Interactive where Plotly is installed; a picture for GitHub and nbconvert. */
  private static void figure(Figure figure, DisplayData output) {
    ObjectNode plotly = Plotly.of(figure);
    output.putData(PLOTLY, Json.MAPPER.treeToValue(plotly, Map.class));
    output.putData(
        MIMEType.IMAGE_PNG, Base64.getEncoder().encodeToString(Pictures.ofFigure(plotly)));
  }

  private static void figureAndText(Figure figure, DisplayData output) {
    figure(figure, output);
    output.putText(Plotly.text(figure));
  }

  /** Jupyter shows no SVG in a notebook that it does not trust yet. */
  private static void graph(GraphView graph, DisplayData output) {
    String svg = graph.svg();
    output.putSVG(svg);
    output.putData(MIMEType.IMAGE_PNG, Base64.getEncoder().encodeToString(Pictures.ofSvg(svg)));
  }

  private void overview(String html, @Nullable Figure figure, DisplayData output) {
    if (figure == null) {
      output.putHTML(html);
    } else {
      display(first -> first.putHTML(html));
      figure(figure, output);
    }
  }

  private void repair(Repair repair, DisplayData output) {
    overview(repair.overviewHtml(), repair.curve().isEmpty() ? null : repair.plot(), output);
  }

  private void sweep(Sweep sweep, DisplayData output) {
    overview(sweep.overviewHtml(), sweep.hasPlot() ? sweep.plot() : null, output);
  }

  private void layer(LayerView layer, DisplayData output) {
    boolean measured = layer.result().deviations().overall().isPresent();
    overview(layer.overviewHtml(), measured ? layer.plot() : null, output);
  }

  private void report(Report report, DisplayData output) {
    display(first -> first.putHTML(report.overviewHtml()));
    if (report.results().outputs().isEmpty()) {
      table(report.layers(), output); // A dump that is only listed.
      return;
    }
    display(second -> figure(report.plot(), second));
    table(report.worst(WORST_LAYERS).setName("Layers with the largest own error"), output);
  }
}
