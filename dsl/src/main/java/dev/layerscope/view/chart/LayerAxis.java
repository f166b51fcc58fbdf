package dev.layerscope.view.chart;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.io.Json;
import dev.layerscope.report.Blocks;
import dev.layerscope.report.Modules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An axis along the graph. It names each of a few layers, or the blocks of many. */
public final class LayerAxis {
  private static final int MOST_LABELS = 30;
  private static final int LABEL_LENGTH = 26;
  private static final double LABELS_THAT_FIT = 40;
  private static final Pattern NOISE =
      Pattern.compile("^(aten|quantized_decomposed)_|_(default|tensor)(?=(_\\d+)?(@\\d+)?$)");

  private final List<String> names;
  private final List<String> modules;
  private final List<Band> bands = new ArrayList<>();

  /** The layers of one block that follow one another, by their first and last position. */
  private record Band(String block, int first, int last) {
    double middle() {
      return (first + last) / 2.0;
    }
  }

  private LayerAxis(List<String> names, List<String> paths, List<String> steps) {
    this.names = names;
    modules = paths.stream().map(Modules.withoutSharedStart(paths)).toList();
    List<String> blocks = Blocks.of(modules);
    for (int i = 0; i < blocks.size(); i++) {
      if (!blocks.get(i).isEmpty()) {
        String block = steps.get(i) + blocks.get(i);
        boolean continues = !bands.isEmpty() && bands.getLast().block().equals(block);
        bands.add(new Band(block, continues ? bands.removeLast().first() : i, i));
      }
    }
  }

  public static LayerAxis of(List<LayerInfo> layers) {
    boolean hasSteps = layers.stream().map(LayerInfo::step).distinct().count() > 1;
    return new LayerAxis(
        Lists.transform(layers, LayerInfo::name),
        Lists.transform(layers, Modules::path),
        Lists.transform(layers, layer -> hasSteps ? "step " + layer.step() + ": " : ""));
  }

  /** {@code paths} are those of the layers' modules. */
  public static LayerAxis of(List<String> names, List<String> paths) {
    return new LayerAxis(names, paths, Collections.nCopies(names.size(), ""));
  }

  /** Makes this the horizontal axis of a panel. */
  public void label(Chart.Panel panel) {
    NavigableMap<Double, String> ticks = names.size() <= MOST_LABELS ? layerTicks() : blockTicks();
    double margin = 0.5 + names.size() / 100.0;
    panel.across.set("range", Json.tree(List.of(-margin, names.size() - 1 + margin)));
    if (ticks.size() > 1 || names.size() == 1) {
      Stream<String> labels = ticks.values().stream().map(name -> Modules.tail(name, LABEL_LENGTH));
      panel.across.put("tickangle", -40).set("tickvals", Json.tree(ticks.keySet()));
      panel.across.set("ticktext", Json.tree(labels.map(Chart::text).toList()));
    }
  }

  /** Shades every other block. The bands take the place of the vertical grid. */
  public void shade(Chart.Panel panel) {
    if (bands.size() > 1) {
      panel.across.put("showgrid", false);
      for (int i = 0; i < bands.size(); i += 2) {
        panel.band(bands.get(i).first() - 0.5, bands.get(i).last() + 0.5);
      }
    }
  }

  private NavigableMap<Double, String> layerTicks() {
    var ticks = new TreeMap<Double, String>();
    for (int i = 0; i < names.size(); i++) {
      ticks.put((double) i, layerLabel(names.get(i), modules.get(i)));
    }
    return ticks;
  }

  /** A layer's module, with the layer's name unless the module alone tells which it is. */
  private String layerLabel(String name, String module) {
    if (module.isEmpty()) {
      return brief(name);
    }
    return Collections.frequency(modules, module) == 1 && !module.matches("(.*\\.)?\\d+")
        ? module
        : module + " " + brief(name).replaceAll("(_copy)?(_\\d+)?(?=(@\\d+)?$)", "");
  }

  /** Names each block at its widest band. Where two names would touch, the wider band wins. */
  private NavigableMap<Double, String> blockTicks() {
    var ticks = new TreeMap<Double, String>();
    var named = new HashSet<String>();
    double gap = names.size() / LABELS_THAT_FIT;
    for (Band band :
        bands.stream().sorted(Comparator.comparingInt(one -> one.first() - one.last())).toList()) {
      double at = band.middle();
      if (named.add(band.block()) && ticks.subMap(at - gap, false, at + gap, false).isEmpty()) {
        ticks.put(at, band.block().replaceFirst("(^|: )(\\d+)$", "$1block $2"));
      }
    }
    return ticks;
  }

  /** A layer's name without the prefix and suffix that most names have. */
  public static String brief(String name) {
    return NOISE.matcher(name).replaceAll("");
  }
}
