package dev.layerscope.bench;

import static java.util.stream.Collectors.joining;

import dev.layerscope.Exported;
import dev.layerscope.Finding;
import dev.layerscope.Layerscope;
import dev.layerscope.Program;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.Table;

/** Takes a streaming model from "does not run on LPAI" to a repaired recipe, in a rehearsal. */
final class LpaiResult {
  static final String HEADING =
      """
      | Model | Crossings | Rewrite | Crossings after it | Weight bytes | Peak activation bytes | Worst output | Repaired |
      |---|---|---|---|---|---|---|---|""";

  private static final Target LPAI = Layerscope.lpai(Soc.SM8850);
  private static final Recipe START = Recipe.A8W8.observer(Observer.MIN_MAX);

  private LpaiResult() {}

  static ModelResult of(String name, boolean verbose) {
    Exported model = Layerscope.example(name.replace('_', '-')).export();
    Optional<Recipe> rewritten =
        model.quantize(START).inspect(LPAI).stream()
            .filter(LpaiResult::isUnsupported)
            .flatMap(finding -> finding.recipe().stream())
            .findFirst();
    if (rewritten.isEmpty()) {
      return new ModelResult(List.of(name), List.of("No finding rewrites the recurrent layer"));
    }
    Program program = model.quantize(rewritten.get()).lower(LPAI.rehearsal());
    Report report = program.run(Layerscope.emulator()).compare();
    Repair repair = report.repair();
    if (verbose) {
      System.out.println("\n" + report + "\n\n" + repair + "\n");
    }
    Table after = program.partitions();
    var failures = new ArrayList<String>();
    if (report.findings().stream().anyMatch(LpaiResult::isUnsupported) || crossings(after) != 1) {
      failures.add("The rewrite leaves an operator on the CPU");
    }
    if (repair.after().results().worstSqnr() < report.results().worstSqnr()) {
      failures.add("The repair ends under its start");
    }
    return new ModelResult(
        List.of(
            name,
            Integer.toString(crossings(model.quantize(START).lower(LPAI.rehearsal()).partitions())),
            "`" + rewritten.get() + "`",
            Integer.toString(crossings(after)),
            bytes(after, "weight bytes"),
            bytes(after, "peak activation bytes"),
            Numbers.decibels(report.results().worstSqnr()),
            Numbers.decibels(repair.after().results().worstSqnr())),
        failures);
  }

  private static boolean isUnsupported(Finding finding) {
    return finding.cause().equals("unsupported-op");
  }

  /** Only the rows of partitions have bytes, and each partition ends in a crossing. */
  private static int crossings(Table partitions) {
    return partitions.longColumn("weight bytes").removeMissing().size();
  }

  private static String bytes(Table partitions, String column) {
    LongColumn each = partitions.longColumn(column).removeMissing();
    return each.asList().stream().map(String::valueOf).collect(joining(", "));
  }
}
