package dev.layerscope.report;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.graph.LayerInfos;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Paths of modules, such as {@code encoder.layer.0}. */
public final class Modules {
  private static final int DEEPEST = 12;
  private static final double NEARLY_ALL = 0.85;

  private Modules() {}

  /** The path of a layer's module, which is empty for the model itself. */
  public static String path(LayerInfo layer) {
    return layer.module().equals(LayerInfos.ROOT) ? "" : layer.module();
  }

  public static List<String> names(String path) {
    return path.isEmpty() ? List.of() : Splitter.on('.').splitToList(path);
  }

  /** The first {@code depth} names of a path. */
  public static String prefix(String path, int depth) {
    return names(path).stream().limit(depth).collect(joining("."));
  }

  /** The paths of the modules around a module, outermost first, and then its own. */
  public static Stream<String> withParents(String path) {
    return IntStream.rangeClosed(1, names(path).size()).mapToObj(depth -> prefix(path, depth));
  }

  /** The greatest depth at which there are no more than {@code most} modules; at least 1. */
  public static int fittingDepth(List<String> paths, int most) {
    Set<String> distinct = Set.copyOf(paths);
    return IntStream.rangeClosed(2, DEEPEST)
        .takeWhile(
            depth -> distinct.stream().map(path -> prefix(path, depth)).distinct().count() <= most)
        .max()
        .orElse(1);
  }

  /**
   * Takes from a path the start that nearly all of {@code paths} have, such as {@code net.encoder}.
   * The name of a numbered list stays.
   */
  public static UnaryOperator<String> withoutSharedStart(List<String> paths) {
    List<List<String>> all =
        paths.stream().filter(path -> !path.isEmpty()).map(Modules::names).toList();
    var shared = new ArrayList<String>();
    while (true) {
      int depth = shared.size();
      Map<String, Long> counts =
          all.stream()
              .filter(names -> names.size() > depth + 1 && names.subList(0, depth).equals(shared))
              .filter(names -> !names.get(depth + 1).matches("\\d+"))
              .collect(Collectors.groupingBy(names -> names.get(depth), Collectors.counting()));
      Set<String> next =
          Maps.filterValues(counts, count -> count >= NEARLY_ALL * all.size()).keySet();
      if (next.isEmpty()) {
        return path -> withoutStart(names(path), shared);
      }
      shared.addAll(next); // At most one name can be in nearly all paths.
    }
  }

  private static String withoutStart(List<String> names, List<String> start) {
    long same =
        IntStream.range(0, Math.min(names.size() - 1, start.size()))
            .takeWhile(i -> names.get(i).equals(start.get(i)))
            .count();
    return names.stream().skip(same).collect(joining("."));
  }

  /** The end of a name, which says more than its start. */
  public static String tail(String name, int length) {
    int count = name.codePointCount(0, name.length());
    return count <= length
        ? name
        : "…" + name.substring(name.offsetByCodePoints(0, count - length + 1));
  }
}
