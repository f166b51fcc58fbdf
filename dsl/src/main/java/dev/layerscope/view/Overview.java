package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The sentences at the head of a report, for text and HTML alike. */
public final class Overview {
  /** Opens a line that quotes the model's source. */
  public static final String CODE = "  > ";

  static final int MOST_FINDINGS = 5;
  private static final int MOST_OUTPUTS = 6;
  private static final int MOST_CPU_OPERATORS = 6;

  private Overview() {}

  /** For each finding a heading, then further lines. */
  public static List<List<String>> findings(Document document) {
    List<FindingData> all = document.findings();
    if (document.isListing()) {
      return all.stream()
          .map(fault -> List.of(fault.cause(), "  " + fault.evidence(), "  " + fault.advice()))
          .toList();
    }
    var shown = new ArrayList<List<String>>();
    for (FindingData fault : all.subList(0, Math.min(MOST_FINDINGS, all.size()))) {
      var lines = new ArrayList<>(finding(fault));
      lines.set(0, (shown.size() + 1) + ". " + lines.getFirst());
      shown.add(lines);
    }
    if (all.size() > MOST_FINDINGS) {
      shown.add(List.of("and " + (all.size() - MOST_FINDINGS) + " more, in report.findings()"));
    }
    return shown;
  }

  static boolean touches(FindingData fault, Layer layer) {
    return fault.at().name().equals(layer.name()) || fault.layers().contains(layer.name());
  }

  /** A heading, then further lines. */
  static List<String> finding(FindingData fault) {
    LayerInfo at = fault.at();
    int others = fault.layers().size() - 1;
    var lines = new ArrayList<String>();
    lines.add(
        fault.cause()
            + " "
            + FindingData.place(at)
            + (others == 0 ? "" : " and " + Numbers.count(others, "more layer")));
    if (!at.code().isEmpty()) {
      lines.add(CODE + at.code());
    }
    lines.add("  " + fault.evidence());
    fault
        .followers()
        .ifPresent(
            later ->
                lines.add(
                    "  Later layers that read what it has ruined raise alarms too, to be judged once it is mended: "
                        + Numbers.some(later)
                        + "."));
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

  /** The outputs, the budget, the partitions, the self-check and the notes. */
  public static List<String> facts(Document document) {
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
    document
        .diagnosis()
        .budget()
        .ifPresent(budget -> lines.addAll(new BudgetViews(document, budget).sentences()));
    document.partitioning().ifPresent(known -> lines.addAll(partitioning(known)));
    if (!document.isListing()) {
      lines.add(document.checks());
    }
    document.diagnosis().notes().forEach(note -> lines.add("Note: " + note));
    return lines;
  }

  private static List<String> partitioning(Partitioning known) {
    List<Partitioning.CpuOperator> onCpu = known.onCpu();
    long nodes = onCpu.stream().mapToLong(operator -> operator.nodes().size()).sum();
    var lines = new ArrayList<String>();
    lines.add(
        "%s on the NPU, and %s"
            .formatted(
                Numbers.count(known.partitions(), "partition"),
                nodes == 0
                    ? "no node on the CPU."
                    : Numbers.count(nodes, "node") + " on the CPU:"));
    for (Partitioning.CpuOperator operator : Iterables.limit(onCpu, MOST_CPU_OPERATORS)) {
      String place =
          Stream.of(operator.module(), operator.source())
              .filter(part -> !part.isEmpty())
              .collect(joining(", "));
      lines.add(
          "  %s %s%s: %s"
              .formatted(
                  operator.nodes().size(),
                  operator.op(),
                  place.isEmpty()
                      ? ""
                      : (operator.nodes().size() > 1 ? ", first in " : " in ") + place,
                  operator.reason()));
    }
    if (onCpu.size() > MOST_CPU_OPERATORS) {
      lines.add("  and more, in program.partitions()");
    }
    return lines;
  }
}
