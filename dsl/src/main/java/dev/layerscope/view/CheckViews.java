package dev.layerscope.view;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.check.Check;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** Checks as a frame and as text. */
public final class CheckViews {
  private static final int SUBJECT_WIDTH = 26;

  private CheckViews() {}

  public static Table table(List<Check> checks) {
    return new TextTable("Checks")
        .addColumns(
            StringColumn.create("check", Lists.transform(checks, Check::subject)),
            StringColumn.create("status", Lists.transform(checks, CheckViews::status)),
            StringColumn.create("found", Lists.transform(checks, Check::found)));
  }

  public static String text(List<Check> checks) {
    var lines = new ArrayList<String>();
    for (Check check : checks) {
      String head =
          Strings.padEnd(status(check), 9, ' ')
              + Strings.padEnd(check.subject() + " ", SUBJECT_WIDTH, ' ');
      Streams.mapWithIndex(
              check.found().lines(),
              (line, index) -> (index == 0 ? head : " ".repeat(head.length())) + line)
          .forEach(lines::add);
    }
    lines.addAll(List.of("", verdict(checks)));
    return Terminal.join(lines);
  }

  public static String verdict(List<Check> checks) {
    long failed = checks.stream().filter(Check::hasFailed).count();
    long warned = checks.stream().filter(check -> check.status() == Check.Status.WARNING).count();
    return (failed == 0 ? "No check failed" : Numbers.count(failed, "check") + " failed")
        + (warned == 0 ? "." : "; " + Numbers.count(warned, "warning") + ".");
  }

  public static String status(Check check) {
    return check.hasFailed() ? "FAILED" : check.status().name().toLowerCase(Locale.ROOT);
  }
}
