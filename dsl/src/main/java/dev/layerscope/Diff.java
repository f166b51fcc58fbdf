package dev.layerscope;

import dev.layerscope.compare.RunDiff;
import dev.layerscope.view.DiffDocument;
import java.util.Optional;
import tech.tablesaw.api.Table;

/** Two runs of one model on the same sample, tensor against tensor: D, or Q on the host alone. */
public final class Diff {
  private final DiffDocument document;

  Diff(DiffDocument document) {
    this.document = document;
  }

  /**
   * The name, in the first report, of the layer at which the runs part: the first that is under 20
   * dB, or within 15 dB of the worst. Empty if every tensor is the same.
   */
  public Optional<String> firstLayer() {
    return document.parting().map(RunDiff.Row::layer);
  }

  /** Every tensor that both runs have, with the SQNR of the second run's against the first's. */
  public Table layers() {
    return document.table();
  }

  @Override
  public String toString() {
    return document.text();
  }
}
