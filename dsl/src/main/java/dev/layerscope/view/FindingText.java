package dev.layerscope.view;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.FindingData;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.chart.Palette;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A finding in the parts that text and HTML set apart. A part that it lacks is empty.
 *
 * @param name its cause, after its number if it has one
 * @param code the line of the model's source
 * @param recipe the recipe to try, as DSL
 */
public record FindingText(
    String name,
    String place,
    String code,
    List<String> evidence,
    String advice,
    String recipe,
    String colour) {
  private static final String TRY = "Try: ";

  /** All the findings of a report. */
  public static List<FindingText> of(Document document) {
    return IntStream.rangeClosed(1, document.findings().size())
        .mapToObj(number -> of(document, number))
        .toList();
  }

  /** The finding with this number, which counts from 1. */
  static FindingText of(Document document, int number) {
    FindingData finding = document.findings().get(number - 1);
    String colour = colour(document, finding.cause()).orElseThrow();
    return document.isListing()
        ? new FindingText(
            finding.cause(), "", "", List.of(finding.evidence()), finding.advice(), "", colour)
        : of(finding, number + ". " + finding.cause(), colour);
  }

  static FindingText of(FindingData finding) {
    return of(finding, finding.cause(), Palette.ALARM);
  }

  private static FindingText of(FindingData finding, String name, String colour) {
    int others = finding.layers().size() - 1;
    String more = others < 1 ? "" : " and " + Numbers.count(others, "more layer");
    String recipe =
        finding.remedies().stream().findFirst().map(one -> one.recipe().toString()).orElse("");
    String advice =
        recipe.isEmpty() ? finding.advice() : finding.advice().replace(TRY + recipe, "");
    return new FindingText(
        name,
        FindingData.place(finding.at()) + more,
        finding.at().code(),
        evidence(finding),
        advice.strip(),
        recipe,
        colour);
  }

  private static List<String> evidence(FindingData finding) {
    var lines = new ArrayList<>(List.of(finding.evidence()));
    if (finding.followers().isPresent()) {
      lines.add(
          "Later layers that read what it has ruined raise alarms too, to be judged once it is fixed: %s."
              .formatted(Numbers.some(finding.followers().get())));
    }
    if (finding.blame() != Blame.UNKNOWN && finding.alone().isPresent()) {
      String sqnr = Numbers.decibels(finding.alone().orElseThrow());
      lines.add("If nothing else were wrong, the worst output would be " + sqnr + ".");
    }
    return lines;
  }

  /** The colour that a cause has in all views of a report. Only a finding's cause has one. */
  static Optional<String> colour(Document document, String cause) {
    int index =
        document.findings().stream().map(FindingData::cause).distinct().toList().indexOf(cause);
    return index < 0 ? Optional.empty() : Optional.of(Palette.cause(index));
  }

  FindingText withoutCode() {
    return new FindingText(name, place, "", evidence, advice, recipe, colour);
  }

  /** For a terminal: a heading, then indented lines. */
  List<String> lines() {
    var lines = new ArrayList<>(List.of((name + " " + place).strip()));
    if (!code.isEmpty()) {
      lines.add(Overview.CODE + code);
    }
    evidence.forEach(line -> lines.add("  " + line));
    if (!advice.isEmpty()) {
      lines.add("  Fix: " + advice);
    }
    if (!recipe.isEmpty()) {
      lines.add("  " + TRY + recipe);
    }
    return lines;
  }
}
