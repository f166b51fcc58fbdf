package dev.layerscope.view.diagram;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import com.google.common.graph.Traverser;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.report.Document;
import dev.layerscope.report.Modules;
import dev.layerscope.view.chart.LayerAxis;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Layers that follow one another and belong together: one call of a module, a stretch of a long
 * one, or a single layer. Since folds are stretches of the graph's order, a graph of them has no
 * cycle.
 *
 * @param name a module's path, or the first and last name in a stretch
 * @param from the position of the first layer
 * @param to the position after the last
 * @param parts what it unfolds into; nothing, for a single layer
 */
public record Fold(String name, int from, int to, List<Fold> parts) {
  private static final int MOST_PARTS = 24;
  private static final int STRETCHES = 8;
  private static final String TO = " … ";

  /** The whole graph. */
  public static Fold of(Document document) {
    List<Layer> layers = document.layers();
    List<List<String>> paths = paths(layers, document.hasSteps());
    return fold(document.model(), paths, layers, 0, layers.size(), 0);
  }

  boolean isStretch() {
    return name.contains(TO);
  }

  public int size() {
    return to - from;
  }

  /** This fold and all in it, outermost first. */
  Stream<Fold> all() {
    return Streams.stream(Traverser.forTree(Fold::parts).breadthFirst(this));
  }

  /**
   * The names of the folds that each layer is in. A layer without a module, such as one that a pass
   * added, is put in the folds that the layers before and after it share.
   */
  private static List<List<String>> paths(List<Layer> layers, boolean hasSteps) {
    var paths = new ArrayList<List<String>>();
    int known = -1;
    for (Layer layer : layers) {
      LayerInfo info = layer.info();
      var path = new ArrayList<String>();
      if (hasSteps) {
        path.add("step %s (%s)".formatted(info.step(), info.method()));
      }
      Modules.withParents(Modules.path(info)).forEach(path::add);
      paths.add(path);
      if (!Modules.path(info).isEmpty()) {
        List<String> before = known < 0 ? List.of() : paths.get(known);
        List<String> shared =
            IntStream.range(0, Math.min(path.size(), before.size()))
                .takeWhile(i -> path.get(i).equals(before.get(i)))
                .mapToObj(path::get)
                .toList();
        if (!shared.isEmpty()) {
          Collections.fill(paths.subList(known + 1, paths.size() - 1), shared);
        }
        known = paths.size() - 1;
      }
    }
    return paths;
  }

  private static Fold fold(
      String name, List<List<String>> paths, List<Layer> layers, int from, int to, int depth) {
    var parts = new ArrayList<Fold>();
    for (int start = from; start < to; start = parts.getLast().to()) {
      List<String> path = paths.get(start);
      int end = start + 1;
      while (path.size() > depth
          && end < to
          && paths.get(end).size() > depth
          && paths.get(end).get(depth).equals(path.get(depth))) {
        end++;
      }
      parts.add(
          end == start + 1
              ? new Fold(LayerAxis.brief(layers.get(start).name()), start, end, List.of())
              : fold(path.get(depth), paths, layers, start, end, depth + 1));
    }
    return parts.size() == 1 && depth > 0
        ? parts.getFirst()
        : new Fold(name, from, to, shortened(parts));
  }

  /**
   * Too many parts are gathered into stretches: first the single layers between the modules, so
   * that the modules keep their names, and then any parts.
   */
  private static List<Fold> shortened(List<Fold> parts) {
    if (parts.size() <= MOST_PARTS) {
      return List.copyOf(parts);
    }
    var groups = new ArrayList<List<Fold>>();
    for (Fold part : parts) {
      if (groups.isEmpty() || part.size() > 1 || groups.getLast().getLast().size() > 1) {
        groups.add(new ArrayList<>());
      }
      groups.getLast().add(part);
    }
    boolean helps = groups.size() > 1 && groups.size() <= MOST_PARTS;
    return (helps ? groups : Lists.partition(parts, Math.ceilDiv(parts.size(), STRETCHES)))
        .stream().map(Fold::stretch).toList();
  }

  private static Fold stretch(List<Fold> parts) {
    if (parts.size() == 1) {
      return parts.getFirst();
    }
    Fold first = parts.getFirst();
    Fold last = parts.getLast();
    String name = Modules.tail(first.name(), 24) + TO + Modules.tail(last.name(), 24);
    return new Fold(name, first.from(), last.to(), shortened(parts));
  }

  /** The name by which a page finds this fold's picture. */
  public String id() {
    return from() + "-" + to();
  }
}
