package dev.layerscope;

import dev.layerscope.view.PairDocument;
import dev.layerscope.view.html.Html;
import java.util.List;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;

/**
 * The numbers of two reports, layer by layer. It needs no tools, so either may come from a bundle.
 */
public final class SideBySide {
  private final PairDocument document;

  SideBySide(PairDocument document) {
    this.document = document;
  }

  /** The layers that both have, with the cumulative and the own error in each. */
  public Table layers() {
    return document.table();
  }

  public Figure plot() {
    return document.plot();
  }

  /** The inputs, seeds and versions that are not the same in both. */
  public List<String> differences() {
    return document.differences();
  }

  /** Both verdicts, the differences and the largest changes, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.pair(document);
  }

  @Override
  public String toString() {
    return document.text();
  }
}
