package dev.layerscope.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import dev.layerscope.Finding;
import dev.layerscope.Report;
import dev.layerscope.api.Blame;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * What became of one operator model under one recipe.
 *
 * @param model the model's name
 * @param precision the recipe's
 * @param kind how it ended
 * @param details the failure, or a line for each finding against the backend
 */
public record Verdict(String model, String precision, Kind kind, List<String> details) {
  // How the errors start that are ExecuTorch's or QNN's own.
  private static final Pattern THEIRS =
      Pattern.compile("Cannot (quantize the model|lower the model|load the program|run sample)");

  /** The ways to end, from the best. */
  enum Kind {
    CLEAN("within the limits"),
    REPRODUCED("beyond the limits, and reproduced without Layerscope"),
    REFUSED("not quantized, lowered or run by ExecuTorch"),
    UNCONFIRMED("beyond the limits, but NOT REPRODUCED"),
    UNMATCHED("with UNMATCHED tensors"),
    CRASHED("CRASHED in Layerscope");

    final String description;

    Kind(String description) {
      this.description = description;
    }
  }

  static Verdict of(String model, Recipe recipe, Report report, Predicate<Finding> reproduces) {
    List<String> unmatched = report.results().checks().unmatched();
    if (!unmatched.isEmpty()) {
      return new Verdict(model, recipe.precision(), Kind.UNMATCHED, unmatched);
    }
    List<Finding> findings =
        report.findings().stream().filter(finding -> finding.blame() == Blame.BACKEND).toList();
    Kind kind =
        findings.isEmpty()
            ? Kind.CLEAN
            : findings.stream().allMatch(reproduces) ? Kind.REPRODUCED : Kind.UNCONFIRMED;
    List<String> details = Lists.transform(findings, finding -> describe(finding, report));
    return new Verdict(model, recipe.precision(), kind, details);
  }

  private static String describe(Finding finding, Report report) {
    String evidence = report.layer(finding.layer()).result().alarm().orElse(finding.evidence());
    return finding.cause() + " at " + finding.layer() + ": " + evidence;
  }

  static Verdict failed(String model, Recipe recipe, RuntimeException failure) {
    String message = String.valueOf(failure.getMessage());
    boolean theirs =
        failure instanceof LayerscopeException
            && THEIRS.matcher(message).lookingAt()
            && !message.contains("layerscope_worker");
    String text = theirs ? message : Throwables.getStackTraceAsString(failure);
    Kind kind = theirs ? Kind.REFUSED : Kind.CRASHED;
    return new Verdict(model, recipe.precision(), kind, text.lines().limit(3).toList());
  }

  boolean hasReport() {
    return kind != Kind.REFUSED && kind != Kind.CRASHED;
  }

  boolean isOurFault() {
    return kind.compareTo(Kind.UNCONFIRMED) >= 0;
  }

  @Override
  public String toString() {
    return "%-32s %-6s %s".formatted(model, precision, kind.description)
        + details.stream().map(line -> "\n    " + line).collect(joining());
  }
}
