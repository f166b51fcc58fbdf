package dev.layerscope.analysis;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.RunDiff;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.view.DiffDocument;
import dev.layerscope.worker.Torch;
import java.util.List;
import java.util.stream.Stream;

/** Compares the tensors of two reports on a sample that both have. */
public final class ReportDiff {
  private ReportDiff() {}

  /** Uses the worse report's worst sample if both have it, or else the first that they share. */
  public static DiffDocument between(ReportData one, ReportData other, Job job) {
    ProgramRun run = one.source().analysis().run();
    ProgramRun otherRun = other.source().analysis().run();
    List<String> mine = Lists.transform(run.samples(), Sample::digest);
    List<String> theirs = Lists.transform(otherRun.samples(), Sample::digest);
    String worst =
        one.results().worstSqnr() <= other.results().worstSqnr()
            ? mine.get(one.results().worstSample())
            : theirs.get(other.results().worstSample());
    String shared =
        mine.contains(worst) && theirs.contains(worst)
            ? worst
            : mine.stream().filter(theirs::contains).findFirst().orElse(null);
    if (shared == null) {
      boolean isCut =
          Stream.of(one, other)
              .anyMatch(own -> own.document().tokens().flatMap(Tokens::excerpt).isPresent());
      throw new LayerscopeException(
          isCut
              ? "Cannot diff the reports: each has the layers of its own worst steps. Compare both on a shorter text, as with tokens(...), decodeSteps(...) and layers(...)."
              : "Cannot diff the reports: they have no sample in common. Run both on the same samples.");
    }
    int sample = mine.indexOf(shared);
    RunDiff.Run first = tensors(one, sample, job);
    RunDiff.Run second = tensors(other, theirs.indexOf(shared), job);
    try (Torch torch = run.session().torch()) {
      List<RunDiff.Row> rows =
          job.stage("diff", () -> RunDiff.of(torch, run.samples().get(sample), first, second));
      if (rows.stream().allMatch(row -> row.op().equals("input"))) {
        throw new LayerscopeException(
            "Cannot diff %s and %s: they have no layer in common. Give two runs of one model."
                .formatted(run.program().model(), otherRun.program().model()));
      }
      return new DiffDocument(one.document(), other.document(), sample, rows);
    }
  }

  private static RunDiff.Run tensors(ReportData report, int sample, Job job) {
    Analysis analysis = report.source().analysis();
    Lowered lowered = analysis.run().lower(job);
    MatchedDump dump = analysis.run().dump(lowered, sample, job).orElse(null);
    return new RunDiff.Run(lowered.network(), analysis.settings(), dump);
  }
}
