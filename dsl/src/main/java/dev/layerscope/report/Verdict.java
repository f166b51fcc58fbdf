package dev.layerscope.report;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Results;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.Tokens;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.OpKind;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a report concludes, and how far its samples bear that out. */
public record Verdict(Document document) {
  String headline() {
    if (document.isListing()) {
      return "Nothing was compared.";
    }
    List<FindingData> all = document.findings();
    if (all.stream()
        .anyMatch(finding -> Causes.has(finding.cause(), Cause.Trait.VOIDS_THE_COMPARISON))) {
      return "The model is random, so nothing can be held against it.";
    }
    var findings = new ArrayList<>(all);
    String opening = "";
    if (findings.removeIf(one -> Causes.has(one.cause(), Cause.Trait.REPLACES_THE_RECIPE))) {
      opening +=
          "The recipe that was asked for does not lower, so this report is of the nearest that does. ";
    }
    if (findings.removeIf(one -> Causes.has(one.cause(), Cause.Trait.COSTS_NO_ACCURACY))) {
      opening += "Some operators of the model do not run on LPAI. ";
    }
    return opening
        + (findings.isEmpty()
            ? healthy(opening.isEmpty() ? "Nothing wrong" : "Nothing else is wrong")
            : blamed(findings, all.size()));
  }

  /** The lines under the headline. */
  public List<String> caveats() {
    var lines = new ArrayList<String>();
    document.tokens().ifPresent(tokens -> lines.addAll(new TokenSummary(document, tokens).lines()));
    // A text has many tokens in few samples.
    long samples =
        document
            .tokens()
            .map(own -> own.positions().getLast().sample() + 1L)
            .orElse(document.results().samples());
    document
        .coverage()
        .ifPresent(known -> lines.addAll(known.caveats(samples, document.tokens().isEmpty())));
    return lines;
  }

  private String healthy(String opening) {
    Goal goal = document.goal();
    String outputs =
        document.results().outputs().stream().allMatch(output -> output.judgedBy().isEmpty())
            ? "every output"
            : "every float output, and every float layer behind an integer one,";
    boolean answersChanged =
        goal.metric().isEmpty()
            && (document.coverage().filter(known -> known.changedAnswers() > 0).isPresent()
                || document.tokens().flatMap(Tokens::firstDifference).isPresent());
    return "%s: %s reaches %s%s."
        .formatted(
            answersChanged ? opening + " in SQNR, but some answers changed" : opening,
            goal.metric().isPresent() ? "the model" : outputs,
            goal,
            document.hasDevice() ? ", and " + ownError() : " on the host");
  }

  private String blamed(List<FindingData> findings, int count) {
    Goal goal = document.goal();
    Results results = document.results();
    double least = goal.metric().isPresent() ? results.worstSqnr() : goal.least();
    List<FindingData> costly =
        findings.stream()
            .filter(finding -> finding.blame() != Blame.BACKEND || !finding.isHarmless(least))
            .toList();
    String whose =
        costly.stream()
            .map(FindingData::blame)
            .distinct()
            .flatMap(blame -> culprit(blame).stream())
            .collect(joining(" and "));
    return "%s: %s. The %s is %s%s; the goal is %s."
        .formatted(
            costly.isEmpty()
                ? "A layer is wrong, at little cost on these samples"
                : whose.isEmpty() ? "Something is wrong" : "It is " + whose,
            Numbers.count(count, "finding"),
            TokenMetric.of(goal)
                .map(TokenMetric::noun)
                .orElse(goal.metric().isPresent() ? "score" : "worst output"),
            document.formatAccuracy(results.figure()),
            goal.metric().isEmpty() && results.samples() > 1
                ? ", on sample " + results.worstSample()
                : "",
            TokenMetric.of(goal).isPresent() ? document.formatAccuracy(goal.least()) : goal);
  }

  private static Optional<String> culprit(Blame blame) {
    return switch (blame) {
      case INPUT -> Optional.of("your input");
      case RECIPE -> Optional.of("your recipe");
      case BACKEND -> Optional.of("the backend");
      case UNKNOWN -> Optional.empty();
    };
  }

  /** Judges the device's own error. Fusions leave a few layers unmeasured, and taps maybe most. */
  private String ownError() {
    List<Layer> delegated =
        document.layers().stream()
            .filter(layer -> layer.info().partition().isPresent())
            // LPAI's quantizes at the edges of a partition are folded, and compute nothing.
            .filter(layer -> !OpKind.is(layer.info().op(), OpKind.PER_TENSOR))
            .toList();
    long measured = delegated.stream().filter(layer -> layer.deviceError().isPresent()).count();
    String within =
        document.layers().stream().anyMatch(layer -> layer.alarm().isPresent())
            ? "the device's own error is harmless"
            : "the device's own error is within its limits";
    if (2 * measured >= delegated.size()) {
      return within;
    }
    return measured == 0
        ? "the device's own error was not measured"
        : within
            + " in the %s of %s layers where it was measured".formatted(measured, delegated.size());
  }
}
