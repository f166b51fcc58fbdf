package dev.layerscope.view.chart;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.io.Json;
import dev.layerscope.report.Modules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** Labels an axis along the graph: with the names of a few layers, or the modules of many. */
public final class LayerAxis {
  private static final int MOST_LABELS = 30;
  private static final int LABEL_LENGTH = 26;
  private static final Pattern NOISE =
      Pattern.compile("^(aten|quantized_decomposed)_|_(default|tensor)(?=(_\\d+)?(@\\d+)?$)");

  private LayerAxis() {}

  public static void label(ObjectNode axis, List<LayerInfo> layers) {
    label(axis, Lists.transform(layers, LayerInfo::name), Lists.transform(layers, Modules::path));
  }

  public static void label(ObjectNode axis, List<String> names, List<String> paths) {
    List<String> modules = paths.stream().map(Modules.withoutSharedStart(paths)).toList();
    var ticks = new TreeMap<Integer, String>();
    if (names.size() <= MOST_LABELS) {
      for (int i = 0; i < names.size(); i++) {
        ticks.put(i, layerLabel(names.get(i), modules.get(i), modules));
      }
    } else {
      addModules(ticks, modules);
    }
    double margin = 0.5 + names.size() / 100.0;
    axis.set("range", Json.tree(List.of(-margin, names.size() - 1 + margin)));
    if (ticks.size() > 1 || names.size() == 1) {
      axis.put("tickangle", -40).set("tickvals", Json.tree(ticks.keySet()));
      Stream<String> labels = ticks.values().stream().map(name -> Modules.tail(name, LABEL_LENGTH));
      axis.set("ticktext", Json.tree(labels.map(Chart::text).toList()));
    }
  }

  /** A layer's module, with the layer's name unless the module alone tells which it is. */
  private static String layerLabel(String name, String module, List<String> modules) {
    if (module.isEmpty()) {
      return brief(name);
    }
    return Collections.frequency(modules, module) == 1 && !module.matches("(.*\\.)?\\d+")
        ? module
        : module + " " + brief(name).replaceAll("(_copy)?(_\\d+)?(?=(@\\d+)?$)", "");
  }

  /** A layer's name without the prefix and suffix that most names have. */
  public static String brief(String name) {
    return NOISE.matcher(name).replaceAll("");
  }

  /**
   * Labels each module at its first layer. Where two labels would touch, the larger module wins.
   */
  private static void addModules(NavigableMap<Integer, String> ticks, List<String> modules) {
    int depth = Modules.fittingDepth(modules, MOST_LABELS);
    var members = new LinkedHashMap<String, List<Integer>>();
    for (int i = 0; i < modules.size(); i++) {
      members.computeIfAbsent(Modules.prefix(modules.get(i), depth), _ -> new ArrayList<>()).add(i);
    }
    members.remove("");
    int gap = modules.size() / MOST_LABELS;
    members.entrySet().stream()
        .sorted(Comparator.comparingInt(module -> -module.getValue().size()))
        .forEach(
            module -> {
              int start = module.getValue().getFirst();
              if (ticks.subMap(start - gap, false, start + gap, false).isEmpty()) {
                ticks.put(start, module.getKey());
              }
            });
  }

  /** What a layer is, for the lines that show under the mouse. */
  public static List<String> hover(LayerInfo layer, String value) {
    return List.of(layer.name(), layer.module(), layer.source(), value);
  }
}
