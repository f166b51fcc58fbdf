package dev.layerscope;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.compare.Divergence;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.view.DiffDocument;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;

/** Two runs of one model on the same sample, tensor against tensor: D, or Q on the host alone. */
public final class Diff {
  private final DiffDocument document;

  private Diff(DiffDocument document) {
    this.document = document;
  }

  /**
   * Takes the worst sample of the worse report if both have it, or else the first that they share.
   */
  static Diff between(Report one, Report other, Job job) {
    List<String> mine = Lists.transform(one.trial().samples(), Sample::digest);
    List<String> theirs = Lists.transform(other.trial().samples(), Sample::digest);
    String worst =
        one.results().worstSqnr() <= other.results().worstSqnr()
            ? mine.get(one.results().worstSample())
            : theirs.get(other.results().worstSample());
    String shared =
        Stream.concat(Stream.of(worst), mine.stream())
            .filter(digest -> mine.contains(digest) && theirs.contains(digest))
            .findFirst()
            .orElseThrow(
                () ->
                    new LayerscopeException(
                        "Cannot diff the reports: they have no sample in common. Run both on the same samples."));
    int sample = mine.indexOf(shared);
    Divergence.Run first = run(one, sample, job);
    Divergence.Run second = run(other, theirs.indexOf(shared), job);
    try (Torch torch = one.trial().workbench().torch()) {
      List<Divergence.Row> rows =
          job.stage(
              "diff", () -> Divergence.of(torch, one.trial().samples().get(sample), first, second));
      if (rows.stream().allMatch(row -> row.op().equals("input"))) {
        throw new LayerscopeException(
            "Cannot diff %s and %s: they have no layer in common. Give two runs of one model."
                .formatted(one.trial().model(), other.trial().model()));
      }
      return new Diff(new DiffDocument(one.document(), other.document(), sample, rows));
    }
  }

  private static Divergence.Run run(Report report, int sample, Job job) {
    Trial trial = report.trial();
    Lowered lowered = trial.lower(job);
    return new Divergence.Run(
        lowered.network(),
        report.settings(),
        trial.ranOn() == RanOn.HOST ? null : trial.dump(lowered, sample, job));
  }

  /**
   * The name, in the first report, of the layer at which the runs part: the first that is under 20
   * dB, or within 15 dB of the worst. Empty if every tensor is the same.
   */
  public Optional<String> firstLayer() {
    return document.parting().map(Divergence.Row::layer);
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
