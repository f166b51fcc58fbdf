package dev.layerscope.report;

import com.google.common.collect.Lists;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Divides a model into blocks: its numbered modules, such as {@code layer.3}, and their siblings.
 */
public final class Blocks {
  private static final Pattern NUMBERED = Pattern.compile("(\\w*_)?\\d+");
  private static final int MOST_INNER_BLOCKS = 32;
  private static final double MOST_LAYERS = 0.7;

  private Blocks() {}

  /** The block of each module's path. It is empty for a path that lies between the blocks. */
  public static List<String> of(List<String> modules) {
    List<List<String>> paths = modules.stream().map(Modules::names).toList();
    int levels = 1;
    while (hasInnerBlocks(paths, levels + 1)) {
      levels++;
    }
    return cut(paths, levels);
  }

  /** Whether the blocks consist of numbered blocks again, as the stages of a ResNet do. */
  private static boolean hasInnerBlocks(List<List<String>> paths, int levels) {
    long deep = paths.stream().filter(path -> numbers(path).count() >= levels).count();
    return deep > MOST_LAYERS * paths.size()
        && Set.copyOf(cut(paths, levels)).size() <= MOST_INNER_BLOCKS;
  }

  /** The positions of the numbered names in a path. */
  private static IntStream numbers(List<String> path) {
    return IntStream.range(0, path.size()).filter(i -> NUMBERED.matcher(path.get(i)).matches());
  }

  /** Cuts each path after its first name that does not lead to a block of one of these levels. */
  private static List<String> cut(List<List<String>> paths, int levels) {
    var containers = new HashSet<List<String>>();
    for (List<String> path : paths) {
      int last = numbers(path).limit(levels).max().orElse(0);
      IntStream.rangeClosed(0, last).forEach(length -> containers.add(path.subList(0, length)));
    }
    return List.copyOf(
        Lists.transform(
            paths,
            path ->
                IntStream.rangeClosed(1, path.size())
                    .mapToObj(length -> path.subList(0, length))
                    .filter(start -> !containers.contains(start))
                    .findFirst()
                    .map(start -> String.join(".", start))
                    .orElse("")));
  }
}
