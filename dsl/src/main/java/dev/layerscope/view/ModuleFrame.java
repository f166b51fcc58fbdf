package dev.layerscope.view;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.report.Modules;
import dev.layerscope.report.Pair;
import dev.layerscope.report.Ranking;
import dev.layerscope.view.chart.Grade;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** A report rolled up by module. */
public final class ModuleFrame {
  private static final int MOST_ROWS = 30;

  private ModuleFrame() {}

  /** The greatest depth at which the frame fits a screen. */
  public static int fittingDepth(Document document) {
    return Modules.fittingDepth(
        Lists.transform(document.layers(), layer -> layer.info().module()), MOST_ROWS);
  }

  public static Table of(Document document, int depth) {
    return of(
        document,
        "Modules",
        layer -> List.of(Modules.prefix(layer.module(), depth)),
        List.of("module"));
  }

  /** One row for each method and each block: a numbered module, or else what lies around those. */
  public static Table blocks(Document document) {
    Function<LayerInfo, List<String>> block =
        layer -> List.of(layer.method(), layer.module().replaceFirst("^(.*?\\b\\d+)\\..*", "$1"));
    return of(document, "Blocks", block, List.of("method", "module"));
  }

  /** One row for the layers that have the same {@code names}, which fill the first columns. */
  private static Table of(
      Document document,
      String title,
      Function<LayerInfo, List<String>> names,
      List<String> headings) {
    document.requireCompared("a roll-up by module");
    Map<List<String>, List<Layer>> groups =
        document.layers().stream()
            .collect(groupingBy(layer -> names.apply(layer.info()), LinkedHashMap::new, toList()));
    Collection<List<Layer>> rows = groups.values();
    List<Layer> worst = rows.stream().map(layers -> Ranking.worstFirst(layers).getFirst()).toList();
    var findings = new LayerFindings(document);
    Table table = new TextTable(title + " of " + Frames.name(document));
    for (String heading : headings) {
      Stream<String> cells =
          groups.keySet().stream().map(own -> own.get(headings.indexOf(heading)));
      table.addColumns(
          StringColumn.create(heading, cells.map(name -> name.isEmpty() ? "(no module)" : name)));
    }
    table.addColumns(
        LongColumn.create("layers", rows.stream().mapToLong(List::size)),
        StringColumn.create("where", rows.stream().map(Fields::where)),
        Frames.numbers(
            "last " + Pair.overall(document).name(document) + " SQNR",
            Field.Format.DECIBELS,
            rows.stream().mapToDouble(layers -> lastMeasured(document, layers).cell())),
        Frames.numbers(
            "worst own dB",
            Field.Format.DECIBELS,
            worst.stream().mapToDouble(layer -> Grade.own(layer).cell())),
        StringColumn.create("worst layer", Lists.transform(worst, Layer::name)),
        StringColumn.create(
            Fields.FINDINGS, rows.stream().map(layers -> causes(findings, layers))));
    if (document.hasDevice()) {
      table.addColumns(
          count("beyond limits", rows, layer -> layer.alarm().isPresent()),
          count("unmeasured", rows, layer -> layer.unmeasured().isPresent()));
    }
    return table;
  }

  private static Grade lastMeasured(Document document, List<Layer> layers) {
    return layers.reversed().stream()
        .map(layer -> Grade.cumulative(document, layer))
        .filter(grade -> grade.kind() != Grade.Kind.UNMEASURED)
        .findFirst()
        .orElse(Grade.UNMEASURED);
  }

  private static String causes(LayerFindings findings, List<Layer> layers) {
    return findings.numbers(layers).stream()
        .map(number -> findings.finding(number).cause())
        .distinct()
        .collect(joining(", "));
  }

  private static LongColumn count(
      String name, Collection<List<Layer>> rows, Predicate<Layer> test) {
    return LongColumn.create(
        name, rows.stream().mapToLong(layers -> layers.stream().filter(test).count()));
  }
}
