package dev.layerscope.view;

import com.google.common.collect.Iterables;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.graph.Footprint;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.report.Document;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;

/** The sentences that follow the findings of a report, for text and HTML alike. */
public final class Overview {
  /** Opens a line that quotes the model's source. */
  public static final String CODE = "  > ";

  private static final int MOST_LISTED = 6;

  private Overview() {}

  /**
   * The outputs, the noise by module, the partitions, the self-check and the notes. A long list is
   * cut short, and ends with the call that gives the rest.
   */
  public static List<String> facts(Document document) {
    return facts(document, MOST_LISTED);
  }

  /** The same with every list in full, for a reader who cannot make such a call. */
  public static List<String> allFacts(Document document) {
    return facts(document, Integer.MAX_VALUE);
  }

  private static List<String> facts(Document document, int most) {
    List<String> outputs = document.outputs();
    var lines = new ArrayList<>(outputs.subList(0, Math.min(most, outputs.size())));
    if (outputs.size() > most) {
      lines.add("and " + (outputs.size() - most) + " more, in report.results().outputs()");
    }
    document
        .results()
        .task()
        .filter(_ -> TokenMetric.of(document.goal()).isEmpty())
        .ifPresent(score -> lines.add(taskMetric(document, score)));
    BudgetViews.find(document).map(BudgetViews::moduleSentence).ifPresent(lines::add);
    document.partitioning().ifPresent(known -> lines.addAll(partitioning(known, most)));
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

  private static List<String> partitioning(Partitioning known, int most) {
    List<Partitioning.CpuOperator> onCpu = known.onCpu();
    long nodes = onCpu.stream().mapToLong(operator -> operator.nodes().size()).sum();
    var lines = new ArrayList<String>();
    String cpuPart =
        nodes == 0 ? "no node on the CPU." : Numbers.count(nodes, "node") + " on the CPU:";
    lines.add(Numbers.count(known.partitions(), "partition") + " on the NPU, and " + cpuPart);
    for (Partitioning.CpuOperator operator : Iterables.limit(onCpu, most)) {
      int count = operator.nodes().size();
      String place = Text.joinNonEmpty(operator.module(), operator.source());
      String where = place.isEmpty() ? "" : (count > 1 ? ", first in " : " in ") + place;
      lines.add("  %s %s%s: %s".formatted(count, operator.op(), where, operator.reason()));
    }
    if (onCpu.size() > most) {
      lines.add("  and more, in program.partitions()");
    }
    known.footprint().map(Footprint::describe).ifPresent(lines::add);
    return lines;
  }
}
