package dev.layerscope;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.Reproduction;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.view.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * One thing that is wrong: where, why, at what cost, and what to do. docs/causes.md has them all.
 */
public final class Finding {
  private final FindingData finding;
  private final ReportData report;

  Finding(FindingData finding, ReportData report) {
    this.finding = finding;
    this.report = report;
  }

  /** The cause's id, such as {@code mask-constant}. */
  public String cause() {
    return finding.cause();
  }

  public Blame blame() {
    return finding.blame();
  }

  /** The layer that costs the most, or where the loss begins. */
  public String layer() {
    return finding.at().name();
  }

  /** That layer's module. */
  public String module() {
    return finding.at().module();
  }

  /** That layer's file and line. */
  public String source() {
    return finding.at().source();
  }

  /** Every layer with this fault, in graph order. */
  public List<String> layers() {
    return finding.layers();
  }

  /** The worst output's SQNR in dB if this were the only fault. Findings are ranked by it. */
  public OptionalDouble sqnrAlone() {
    return finding.alone();
  }

  /** What was seen, in words and numbers. */
  public String evidence() {
    return finding.evidence();
  }

  /** What to do. */
  public String fix() {
    return finding.advice();
  }

  /** The recipe that was run, with this fix added; if a recipe can fix it. */
  public Optional<Recipe> recipe() {
    return finding.remedies().stream().findFirst().map(Remedy::recipe);
  }

  /**
   * For a fault of the backend, writes the operator alone, with the inputs that it had on the
   * device, and a script that runs it without Layerscope. Returns the script.
   */
  @CanIgnoreReturnValue
  public Path reproduce(String folder) {
    return Reproduction.write(finding, report, folder);
  }

  @Override
  public String toString() {
    return Text.finding(finding);
  }
}
