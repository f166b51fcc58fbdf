package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The sentences at the head of a report, for text and HTML alike. */
final class Overview {
  private static final int MOST_FINDINGS = 5;
  private static final int MOST_OUTPUTS = 6;

  private Overview() {}

  /** For each finding a heading, then further lines. */
  static List<List<String>> findings(Document document) {
    List<Finding> all = document.diagnosis().findings();
    var shown = new ArrayList<List<String>>();
    for (Finding finding : Iterables.limit(all, MOST_FINDINGS)) {
      String place =
          document.results().layers().stream()
              .filter(layer -> layer.name().equals(finding.layer()))
              .flatMap(layer -> Stream.of(layer.info().module(), layer.info().source()))
              .filter(part -> !part.isEmpty())
              .collect(joining(", "));
      shown.add(
          List.of(
              finding.cause()
                  + " at "
                  + finding.layer()
                  + (place.isEmpty() ? "" : " (" + place + ")"),
              "  " + finding.evidence(),
              "  " + finding.fix()));
    }
    if (all.size() > MOST_FINDINGS) {
      shown.add(List.of("and " + (all.size() - MOST_FINDINGS) + " more, in report.findings()"));
    }
    return shown;
  }

  /** The outputs, the self-check and the notes. */
  static List<String> facts(Document document) {
    List<String> outputs = document.outputs();
    var lines = new ArrayList<>(outputs.subList(0, Math.min(MOST_OUTPUTS, outputs.size())));
    if (outputs.size() > MOST_OUTPUTS) {
      lines.add("and " + (outputs.size() - MOST_OUTPUTS) + " more, in report.results().outputs()");
    }
    lines.add(document.checks());
    document.diagnosis().notes().forEach(note -> lines.add("Note: " + note));
    return lines;
  }
}
