package dev.layerscope.disk;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The user's files that this process reads or has written, and which output may replace them. */
public final class UsedFiles {
  /** A model's Python and a notebook's cells read such files, and Java does not learn which. */
  private static final Set<String> INPUT_ENDINGS =
      Set.of(
          "py",
          "pt",
          "pth",
          "pt2",
          "safetensors",
          "npy",
          "npz",
          "raw",
          "pte",
          "scope",
          "ipynb",
          "jsh");

  /** Users update these in place: a notebook with its outputs, a bundle with a newer report. */
  private static final Set<Format> UPDATED_IN_PLACE = Set.of(Format.NOTEBOOK, Format.BUNDLE);

  private record Input(Path file, String kind) {}

  private record Written(Format format, FileTime modified) {}

  /** By real path, which outlasts an editor's saving, and by file key, which hard links share. */
  private static final Map<Object, Input> INPUTS = new ConcurrentHashMap<>();

  private static final Map<Path, Written> WRITTEN = new ConcurrentHashMap<>();

  private UsedFiles() {}

  /** Keeps outputs from replacing {@code file}, which errors call a {@code kind} file. */
  public static void addInput(Path file, String kind) {
    try {
      var input = new Input(file.toRealPath(), kind);
      keys(input.file()).forEach(key -> INPUTS.put(key, input));
    } catch (IOException e) {
      // There is no such file to lose, and whoever reads it reports that.
    }
  }

  static void addOutput(Path realPath, Format format) throws IOException {
    WRITTEN.put(realPath, new Written(format, Files.getLastModifiedTime(realPath)));
  }

  /**
   * What this process wrote, it may write again in the same format, so that a cell can be rerun.
   */
  static void requireReplaceable(Path realPath, Format format) throws IOException {
    if (!Files.exists(realPath)) {
      return;
    }
    Written written = WRITTEN.get(realPath);
    if (written != null && written.modified().equals(Files.getLastModifiedTime(realPath))) {
      if (written.format() != format) {
        throw refusal("it has just been written with " + written.format().description());
      }
      return;
    }
    if (UPDATED_IN_PLACE.contains(format) && format.isUsualFor(realPath)) {
      return;
    }
    for (Object key : keys(realPath)) {
      Input input = INPUTS.get(key);
      if (input != null && Files.exists(input.file()) && Files.isSameFile(input.file(), realPath)) {
        throw refusal("it is an input, the " + input.kind() + " file " + input.file());
      }
    }
    if (INPUT_ENDINGS.contains(Format.ending(realPath)) && !format.isUsualFor(realPath)) {
      throw refusal(
          "%s would replace the .%s file %s, which may be an input"
              .formatted(format.description(), Format.ending(realPath), realPath));
    }
  }

  private static List<Object> keys(Path realPath) throws IOException {
    Object fileKey = Files.readAttributes(realPath, BasicFileAttributes.class).fileKey();
    return fileKey == null ? List.of(realPath) : List.of(realPath, fileKey);
  }

  private static IOException refusal(String reason) {
    return new IOException(reason + ". Name another file, or delete this one first");
  }
}
