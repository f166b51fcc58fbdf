package dev.layerscope.report;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.finding.Budget;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.repair.SearchResult;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.TaskMetric;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * All that the views show of a repair.
 *
 * @param before the report that was repaired
 * @param after the confirmation, which holds the repair's goal
 * @param outcome what the search found
 */
public record RepairDocument(
    Document before, Document after, SearchResult outcome, Size sizeBefore, Size sizeAfter) {
  /** A program's bytes, as it ships, and how many partitions it delegates. */
  public record Size(OptionalLong bytes, long partitions) {}

  public boolean reached() {
    Goal goal = after.goal();
    return goal.isMetBy(after.results().figure()) && Diagnosis.isFaithful(after.results(), goal);
  }

  public String title() {
    return "Repair of " + before.title();
  }

  public String verdict() {
    Goal goal = after.goal();
    String where =
        "%s on %s"
            .formatted(
                after
                    .tokens()
                    .map(own -> Numbers.count(own.positions().size(), "token"))
                    .orElse(Numbers.count(after.results().samples(), "sample")),
                after.results().ranOn().description());
    String now = after.formatAccuracy(after.results().figure());
    if (outcome.steps().isEmpty()) {
      return (reached()
              ? "Nothing to repair: %s meets the goal of %s, with %s."
              : "Out of reach: no better recipe was found, and %s misses the goal of %s, with %s.")
          .formatted(now, goal, where);
    }
    return (reached()
            ? "Repaired: from %s to %s, for a goal of %s, with %s."
            : "Out of reach: from %s to %s, short of the goal of %s, with %s.")
        .formatted(after.formatAccuracy(before.results().figure()), now, goal, where);
  }

  /** What is no longer wrong, what still is, and what the search has to add. */
  public List<String> notes() {
    var lines = new ArrayList<String>();
    after.tokens().ifPresent(own -> lines.addAll(new TokenSummary(after, own).figures()));
    var gone = new LinkedHashSet<>(Lists.transform(before.findings(), FindingData::cause));
    after.findings().forEach(finding -> gone.remove(finding.cause()));
    if (!gone.isEmpty() && !outcome.steps().isEmpty()) {
      lines.add("No longer found: " + String.join(", ", gone) + ".");
    }
    for (FindingData finding : after.findings()) {
      String detail = finding.blame() == Blame.INPUT ? finding.advice() : finding.evidence();
      lines.add("Left: %s at %s. %s".formatted(finding.cause(), finding.at().name(), detail));
    }
    if (!reached()) {
      after.diagnosis().budget().flatMap(RepairDocument::limit).ifPresent(lines::add);
    }
    outcome.notes().stream()
        .filter(note -> !reached() || !SearchResult.isDetail(note))
        .forEach(lines::add);
    return List.copyOf(lines);
  }

  /** Where most of the noise that is left comes from. */
  private static Optional<String> limit(Budget budget) {
    List<Budget.Share> modules =
        budget.modules().stream()
            .filter(one -> !one.name().equals(Budget.DEVICE_ROUNDING))
            .toList();
    String where = modules.isEmpty() ? "" : " By module, it is " + largest(modules) + ".";
    return budget.causes().isEmpty()
        ? Optional.empty()
        : Optional.of("What limits it is " + largest(budget.causes()) + "." + where);
  }

  private static String largest(List<Budget.Share> shares) {
    return shares.stream()
        .limit(2)
        .filter(one -> one.share() >= shares.getFirst().share() / 10)
        .map(one -> one.name() + " (" + Numbers.percent(one.share()) + ")")
        .collect(joining(" and "));
  }

  /** The name of the goal's accuracy, for headings. */
  public String accuracy() {
    return TokenMetric.of(after.goal())
        .map(TokenMetric::heading)
        .orElse(after.goal().metric().isPresent() ? "score" : "worst output dB");
  }

  /** The figure that stands under that heading for a score. */
  public double figure(double score) {
    return TokenMetric.of(after.goal())
        .map(one -> one.figure(score))
        .orElse(TaskMetric.figure(after.goal(), score));
  }
}
