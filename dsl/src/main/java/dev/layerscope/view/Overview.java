package dev.layerscope.view;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Footprint;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;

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
          .map(one -> List.of(one.cause(), "  " + one.evidence(), "  " + one.advice()))
          .toList();
    }
    var shown = new ArrayList<List<String>>();
    for (FindingData finding : all.subList(0, Math.min(MOST_FINDINGS, all.size()))) {
      var lines = new ArrayList<>(finding(finding));
      lines.set(0, (shown.size() + 1) + ". " + lines.getFirst());
      shown.add(lines);
    }
    if (all.size() > MOST_FINDINGS) {
      shown.add(List.of("and " + (all.size() - MOST_FINDINGS) + " more, in report.findings()"));
    }
    return shown;
  }

  static boolean touches(FindingData finding, Layer layer) {
    return finding.at().name().equals(layer.name()) || finding.layers().contains(layer.name());
  }

  /** A heading, then further lines. */
  static List<String> finding(FindingData finding) {
    LayerInfo at = finding.at();
    int others = finding.layers().size() - 1;
    var lines = new ArrayList<String>();
    String more = others == 0 ? "" : " and " + Numbers.count(others, "more layer");
    lines.add(finding.cause() + " " + FindingData.place(at) + more);
    if (!at.code().isEmpty()) {
      lines.add(CODE + at.code());
    }
    lines.add("  " + finding.evidence());
    if (finding.followers().isPresent()) {
      lines.add(
          "  Later layers that read what it has ruined raise alarms too, to be judged once it is mended: %s."
              .formatted(Numbers.some(finding.followers().get())));
    }
    if (finding.blame() != Blame.UNKNOWN && finding.alone().isPresent()) {
      String sqnr = Numbers.decibels(finding.alone().orElseThrow());
      lines.add("  If nothing else were wrong, the worst output would be " + sqnr + ".");
    }
    lines.add("  " + finding.advice());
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
        .filter(_ -> TokenMetric.of(document.goal()).isEmpty())
        .ifPresent(score -> lines.add(taskMetric(document, score)));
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

  private static String taskMetric(Document document, TaskScore score) {
    String host = "Task metric: Q " + document.formatAccuracy(score.quantized());
    return score.device().isEmpty()
        ? host
        : host + ", D " + document.formatAccuracy(score.device().orElseThrow());
  }

  private static List<String> partitioning(Partitioning known) {
    List<Partitioning.CpuOperator> onCpu = known.onCpu();
    long nodes = onCpu.stream().mapToLong(operator -> operator.nodes().size()).sum();
    var lines = new ArrayList<String>();
    String cpuPart =
        nodes == 0 ? "no node on the CPU." : Numbers.count(nodes, "node") + " on the CPU:";
    lines.add(Numbers.count(known.partitions(), "partition") + " on the NPU, and " + cpuPart);
    for (Partitioning.CpuOperator operator : Iterables.limit(onCpu, MOST_CPU_OPERATORS)) {
      int count = operator.nodes().size();
      String place = Text.joinNonEmpty(operator.module(), operator.source());
      String where = place.isEmpty() ? "" : (count > 1 ? ", first in " : " in ") + place;
      lines.add("  %s %s%s: %s".formatted(count, operator.op(), where, operator.reason()));
    }
    if (onCpu.size() > MOST_CPU_OPERATORS) {
      lines.add("  and more, in program.partitions()");
    }
    known.footprint().map(Footprint::describe).ifPresent(lines::add);
    return lines;
  }
}
