package dev.layerscope.io;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Python files made from notebook cells. Their names work wherever the DSL takes a file. */
public final class CellFiles {
  private static final Map<String, Path> FILES = new ConcurrentHashMap<>();

  private CellFiles() {}

  public static void define(String name, Path file) {
    FILES.put(name, file);
  }

  static Optional<Path> find(String name) {
    return Optional.ofNullable(FILES.get(name));
  }
}
