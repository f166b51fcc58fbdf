package dev.layerscope.io;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Python files made from notebook cells. Their names work wherever the DSL takes a file. */
public final class CellFiles {
  private static final Map<String, Path> CURRENT = new ConcurrentHashMap<>();
  private static final Set<Path> ALL = ConcurrentHashMap.newKeySet();
  private static volatile Consumer<String> onOutdated = _ -> {};

  private CellFiles() {}

  /** From now on the file's name, such as {@code net.py}, stands for this file. */
  public static void define(Path file) {
    ALL.add(file);
    CURRENT.put(String.valueOf(file.getFileName()), file);
  }

  static Optional<Path> find(String name) {
    return Optional.ofNullable(CURRENT.get(name));
  }

  /** {@code listener} gets the name of a cell whenever a call uses an earlier version of it. */
  public static void onOutdated(Consumer<String> listener) {
    onOutdated = listener;
  }

  /** Tells the listener of each file in {@code text} whose cell has changed since it was made. */
  public static void checkUpToDate(String text) {
    for (Path file : ALL) {
      if (!CURRENT.containsValue(file) && text.contains(file.toString())) {
        onOutdated.accept(String.valueOf(file.getFileName()).replaceFirst("\\.py$", ""));
      }
    }
  }

  /** Puts the cells' names in place of their files' paths in one of Python's errors. */
  public static String withCellNames(String error) {
    String text = error;
    for (Path file : ALL) {
      String folder = file.getParent() + "/";
      text =
          text.replaceAll("File \"" + Pattern.quote(folder) + "(\\w+)\\.py\"", "Cell %%model $1")
              .replace(folder, "");
    }
    return text;
  }
}
