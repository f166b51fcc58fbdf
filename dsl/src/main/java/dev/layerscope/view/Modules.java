package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Paths of modules, such as {@code encoder.layer.0}. */
final class Modules {
  private static final int DEEPEST = 12;

  private Modules() {}

  static List<String> names(String path) {
    return path.isEmpty() ? List.of() : Splitter.on('.').splitToList(path);
  }

  /** The first {@code depth} names of a path. */
  static String prefix(String path, int depth) {
    return names(path).stream().limit(depth).collect(joining("."));
  }

  /** The greatest depth at which there are no more than {@code most} modules; at least 1. */
  static int fittingDepth(List<String> paths, int most) {
    Set<String> distinct = Set.copyOf(paths);
    return IntStream.rangeClosed(2, DEEPEST)
        .takeWhile(
            depth -> distinct.stream().map(path -> prefix(path, depth)).distinct().count() <= most)
        .max()
        .orElse(1);
  }

  /** The end of a name, which says more than its start. */
  static String tail(String name, int length) {
    int count = name.codePointCount(0, name.length());
    return count <= length
        ? name
        : "…" + name.substring(name.offsetByCodePoints(0, count - length + 1));
  }
}
