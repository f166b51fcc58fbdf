package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.diagnose.Fault;
import dev.layerscope.io.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The sentences at the head of a report, for text and HTML alike. */
final class Overview {
  /** Opens a line that quotes the model's source. */
  static final String CODE = "  > ";

  static final int MOST_FINDINGS = 5;
  private static final int MOST_OUTPUTS = 6;

  private Overview() {}

  /** For each finding a heading, then further lines. */
  static List<List<String>> findings(Document document) {
    List<Fault> all = document.diagnosis().faults();
    if (document.isListing()) {
      return all.stream()
          .map(fault -> List.of(fault.cause(), "  " + fault.evidence(), "  " + fault.advice()))
          .toList();
    }
    var shown = new ArrayList<List<String>>();
    for (Fault fault : all.subList(0, Math.min(MOST_FINDINGS, all.size()))) {
      var lines = new ArrayList<>(finding(fault));
      lines.set(0, (shown.size() + 1) + ". " + lines.getFirst());
      shown.add(lines);
    }
    if (all.size() > MOST_FINDINGS) {
      shown.add(List.of("and " + (all.size() - MOST_FINDINGS) + " more, in report.findings()"));
    }
    return shown;
  }

  static boolean touches(Fault fault, Layer layer) {
    return fault.at().name().equals(layer.name()) || fault.layers().contains(layer.name());
  }

  /** A heading, then further lines. */
  static List<String> finding(Fault fault) {
    LayerInfo at = fault.at();
    String place =
        Stream.of(at.module(), at.source()).filter(part -> !part.isEmpty()).collect(joining(", "));
    int others = fault.layers().size() - 1;
    var lines = new ArrayList<String>();
    lines.add(
        fault.cause()
            + " at "
            + at.name()
            + (place.isEmpty() ? "" : " (" + place + ")")
            + (others == 0 ? "" : " and " + Numbers.count(others, "more layer")));
    if (!at.code().isEmpty()) {
      lines.add(CODE + at.code());
    }
    lines.add("  " + fault.evidence());
    if (fault.blame() != Blame.UNKNOWN) {
      fault
          .alone()
          .ifPresent(
              sqnr ->
                  lines.add(
                      "  If nothing else were wrong, the worst output would be "
                          + Numbers.decibels(sqnr)
                          + "."));
    }
    lines.add("  " + fault.advice());
    return lines;
  }

  /** The outputs, the self-check and the notes. */
  static List<String> facts(Document document) {
    List<String> outputs = document.outputs();
    var lines = new ArrayList<>(outputs.subList(0, Math.min(MOST_OUTPUTS, outputs.size())));
    if (outputs.size() > MOST_OUTPUTS) {
      lines.add("and " + (outputs.size() - MOST_OUTPUTS) + " more, in report.results().outputs()");
    }
    document
        .results()
        .task()
        .ifPresent(
            score ->
                lines.add(
                    "Task metric: Q "
                        + Numbers.brief(score.quantized())
                        + score.device().stream()
                            .mapToObj(device -> ", D " + Numbers.brief(device))
                            .collect(joining())));
    if (!document.isListing()) {
      lines.add(document.checks());
    }
    document.diagnosis().notes().forEach(note -> lines.add("Note: " + note));
    return lines;
  }
}
