package dev.layerscope.kernel;

import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.report.Modules;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tech.tablesaw.api.Table;
import tech.tablesaw.columns.Column;

/**
 * The names that fit a string argument: a report's layers and modules, or a frame's columns. It
 * reads variables and calls only what takes no time, so pressing Tab never starts any work.
 */
record ArgumentNames(IJava ijava) {
  /** A variable, then perhaps a repair's report, and then perhaps a call. */
  private static final Pattern USE =
      Pattern.compile("(?<![\\w.$\"])([\\w$]++)(?:\\.(before|after)\\(\\))?(?:\\s*\\.(\\w+)\\()?");

  /** The names that the last report or frame in the statement at the cursor has for that string. */
  List<String> of(Typing typing) {
    int call = typing.call().orElse(-1);
    String code = typing.beforeCursor();
    Matcher uses = USE.matcher(code).region(code.lastIndexOf(';') + 1, code.length());
    return uses.results().toList().reversed().stream()
        .map(use -> of(use, use.end() == call + 1))
        .filter(names -> call >= 0 && !names.isEmpty())
        .findFirst()
        .orElse(List.of());
  }

  private List<String> of(MatchResult use, boolean isOpenCall) {
    Object owner = valueOf(use.group(1));
    if (owner instanceof Repair repair && use.group(2) != null) {
      owner = use.group(2).equals("after") ? repair.after() : repair.before();
    }
    return switch (owner) {
      case Table table -> table.columnNames();
      case Report report when isOpenCall -> of(report, use.group(3));
      case Report report when "layers".equals(use.group(3)) -> report.layers().columnNames();
      case null, default -> List.of();
    };
  }

  private static List<String> of(Report report, String method) {
    List<LayerInfo> layers = report.results().layers().stream().map(Layer::info).toList();
    Stream<String> modules = layers.stream().map(Modules::path).filter(path -> !path.isEmpty());
    Stream<String> names =
        switch (method) {
          case "layer" -> Stream.concat(modules, layers.stream().map(LayerInfo::name));
          case "graph" -> modules.flatMap(Modules::withParents);
          case "plot" -> report.layers().numericColumns().stream().map(Column::name);
          default -> Stream.empty();
        };
    return names.distinct().toList();
  }

  private @Nullable Object valueOf(String name) {
    if (ijava.shell().variables().noneMatch(variable -> variable.name().equals(name))) {
      return null;
    }
    try {
      return ijava.evaluate(name);
    } catch (Exception _) {
      return null; // Its type is not defined yet.
    }
  }
}
