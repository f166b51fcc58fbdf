package dev.layerscope;

import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.view.LayerCard;
import dev.layerscope.view.LayerPlot;
import dev.layerscope.view.html.Html;
import java.util.List;
import java.util.OptionalInt;
import tech.tablesaw.plotly.components.Figure;

/** One layer of a report: its numbers over all samples, and its tensors for one of them. */
public final class LayerView {
  private final ReportData report;
  private final int position;
  private final OptionalInt sample;

  LayerView(ReportData report, int position, OptionalInt sample) {
    this.report = report;
    this.position = position;
    this.sample = sample;
  }

  /** The layer's row, as plain data. */
  public Layer result() {
    return report.results().layers().get(position);
  }

  /** This layer with the tensors of another sample than the first. It is run again if need be. */
  public LayerView sample(long index) {
    return new LayerView(
        report, position, OptionalInt.of(Sample.checkIndex(index, report.results().samples())));
  }

  /** The layer's values as a side has them, in PyTorch's order of axes. */
  public Tensor values(Side side) {
    return report.source().values(result(), sample.orElse(0), side);
  }

  /** The tensor as the device wrote it: raw codes, in the device's order of axes. */
  public Tensor codes() {
    return report.source().codes(result(), sample.orElse(0));
  }

  /** The constants that the layer reads, such as weight and bias: quantized on every side but F. */
  public List<Tensor> constants(Side side) {
    return report.source().constants(result(), side);
  }

  /**
   * Histograms of its values and weights, its error by channel, and D against Q. They are of the
   * report's worst sample, unless {@link #sample} chose one.
   */
  public Figure plot() {
    int shown = sample.orElse(report.results().worstSample());
    List<LayerHistograms> histograms = report.source().histograms(shown);
    if (histograms.isEmpty()) {
      throw new LayerscopeException(
          "There is nothing to plot for %s: this report only lists a dump. Its finding says which files a comparison needs."
              .formatted(result().name()));
    }
    return LayerPlot.of(report.document(), position, shown, histograms.get(position));
  }

  /** Its source line, findings and main numbers, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.layer(report.document(), result());
  }

  @Override
  public String toString() {
    return LayerCard.text(report.document(), result());
  }
}
