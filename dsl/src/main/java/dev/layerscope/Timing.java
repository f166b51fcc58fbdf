package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.view.TimingDocument;
import dev.layerscope.view.html.Html;
import java.util.List;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/**
 * The time of an inference, and what each layer costs. The emulator's times are no estimate of a
 * device's.
 */
public final class Timing {
  /** The DSP's heap in bytes, before the program was loaded and after it was freed. */
  public record Heap(long before, long after) {}

  private final TimingDocument document;

  Timing(TimingDocument document) {
    this.document = document;
  }

  /** The mean time of one sample, with all its steps, and with profiling off. */
  public double milliseconds() {
    return document.timed().milliseconds();
  }

  /** The cycles of each layer on the NPU, and the time of each on the CPU, in graph order. */
  public Table layers() {
    return document.layers();
  }

  /** {@link Report#layers}, with the cost of each layer beside its errors. */
  public Table join(Report report) {
    return document.join(report.data().document());
  }

  /** Every event of the profile, under QNN's name or the runtime's. */
  public Table events() {
    return document.events();
  }

  public Figure plot() {
    return document.plot();
  }

  /** Only a device's HTP reports it. */
  public Heap heap() {
    List<Long> bytes = document.timed().heap();
    if (bytes.isEmpty()) {
      throw new LayerscopeException(
          "There is no DSP heap in a profile from %s: only a device's HTP reports one. Use run(device()).profile()."
              .formatted(document.ranOn().description()));
    }
    return new Heap(bytes.getFirst(), bytes.getLast());
  }

  /** The time and the costliest layers, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.timing(document);
  }

  @Override
  public String toString() {
    return document.text();
  }
}
