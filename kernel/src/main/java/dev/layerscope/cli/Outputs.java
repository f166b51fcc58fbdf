package dev.layerscope.cli;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.disk.Destination;
import dev.layerscope.disk.Format;
import dev.layerscope.disk.WholeFile;
import dev.layerscope.io.Io;
import dev.layerscope.io.OutputFile;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * All that one command will write. Each is checked as it is added, alone and against the others.
 */
final class Outputs {
  private static final Path DISCARDED = Path.of("/dev/null");

  /** {@code shared} is whether other outputs may lie inside {@code target}. */
  private record Claim(String option, String name, Path target, boolean shared) {
    boolean excludes(Claim other) {
      return other.target.startsWith(target) && !shared;
    }
  }

  private final List<Claim> claims = new ArrayList<>();
  private final Map<String, Destination> files = new HashMap<>();

  void addFile(String option, String name, Format format) {
    Destination file = OutputFile.of(name, format).destination();
    files.put(option, file);
    if (!file.target().equals(DISCARDED)) {
      add(new Claim(option, name, file.target(), false));
    }
  }

  /** A folder that gets further files. */
  void addFolder(String option, String name) {
    Io.requireWritable(folder(option, name).resolve(".partial"));
    add(new Claim(option, name, folder(option, name), true));
  }

  /** A folder that must still be empty when it is written. */
  void addNewFolder(String option, String name) {
    Io.requireNewFolder(folder(option, name));
    add(new Claim(option, name, folder(option, name), false));
  }

  private static Path folder(String option, String name) {
    if (name.isEmpty() || name.equals("-")) {
      throw new LayerscopeException(
          "%s writes a folder, which '%s' cannot be. Name one.".formatted(option, name));
    }
    return Io.get("write " + name, () -> WholeFile.links(Io.path(name)).getLast());
  }

  private void add(Claim claim) {
    for (Claim other : claims) {
      if (claim.excludes(other) || other.excludes(claim)) {
        String relation =
            claim.target().equals(other.target()) ? "they are the same" : "one is inside the other";
        throw new LayerscopeException(
            "Cannot write both %s %s and %s %s: %s. Give each a place of its own."
                .formatted(other.option(), other.name(), claim.option(), claim.name(), relation));
      }
    }
    claims.add(claim);
  }

  boolean isStream(String option) {
    Destination file = files.get(option);
    return file != null && file.isStream();
  }

  /** Where text for people goes: standard output, unless an output has taken that. */
  PrintStream console() {
    return files.values().stream().anyMatch(Destination::isStandardOutput)
        ? System.err
        : System.out;
  }
}
