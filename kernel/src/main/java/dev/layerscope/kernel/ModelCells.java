package dev.layerscope.kernel;

import com.google.common.graph.Traverser;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.CellFiles;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.worker.Installation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A notebook's {@code %%model} cells. Each is stored in one folder with the cells that it imports,
 * and no folder is ever changed, so a program keeps the code that it was made from.
 */
final class ModelCells {
  private final IJava ijava;
  private final Map<String, ModelCell> cells = new LinkedHashMap<>();
  private final Set<String> warnedOf = ConcurrentHashMap.newKeySet();

  ModelCells(IJava ijava) {
    this.ijava = ijava;
    CellFiles.onOutdated(this::warn);
  }

  /** Defines a cell's file and variable, and those of the cells that import it. */
  String define(ModelCell cell) throws Exception {
    if (Files.exists(Path.of(cell.file()))) {
      throw new LayerscopeException(
          "This cell would hide the file %s in the notebook's folder. Give it another name, as in: %%%%model %s2"
              .formatted(cell.file(), cell.name()));
    }
    cells.put(cell.name(), cell);
    var summary = new StringBuilder(cell.summary());
    for (ModelCell one : cells.values()) {
      Map<String, String> files = withImports(one);
      if (files.containsKey(cell.file())) {
        store(one, files);
        if (one.hasFactory()) {
          ijava.evaluate(one.declaration());
        }
        if (!one.equals(cell)) {
          summary.append("\n%s imports this cell, and was defined again.".formatted(one.name()));
        }
      }
    }
    return summary.toString();
  }

  /** The source of a cell and of all that it imports, directly or not, by file name. */
  private Map<String, String> withImports(ModelCell cell) {
    var files = new TreeMap<String, String>();
    Traverser.forGraph(this::importedBy)
        .breadthFirst(cell)
        .forEach(one -> files.put(one.file(), one.source()));
    return files;
  }

  private List<ModelCell> importedBy(ModelCell cell) {
    return cells.values().stream().filter(other -> cell.imports(other.name())).toList();
  }

  private static void store(ModelCell cell, Map<String, String> files) {
    Cache cache = Installation.from(System.getenv()).cache();
    Cache.Entry entry =
        cache.get(
            "cell",
            Digest.of(files),
            folder -> files.forEach((file, source) -> Io.writeText(folder.resolve(file), source)));
    CellFiles.define(entry.file(cell.file()));
  }

  /** Call it before each cell, which gets each warning once. */
  void forgetWarnings() {
    warnedOf.clear();
  }

  private void warn(String name) {
    if (warnedOf.add(name)) {
      System.err.printf(
          "This result is of the old code: the cell %%%%model %s, or a cell that it imports, was changed after the program or the samples were made from it. For the new code, make them again.%n",
          name);
    }
  }
}
