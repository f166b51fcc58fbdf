package dev.layerscope.cache;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Folders named for the content of what made them. An entry appears whole or not at all, and its
 * files are checked against their checksums before use, so processes may share a cache.
 */
public final class Cache {
  private static final String MANIFEST = "manifest.json";

  /** A finished folder, and the SHA-256 of each file in it. */
  public record Entry(Path folder, Map<String, String> checksums) {
    public Path file(String name) {
      return folder.resolve(name);
    }

    public String checksum(String name) {
      return requireNonNull(checksums.get(name), name);
    }
  }

  private final Path root;
  private final Scratch scratch;

  public Cache(Path root) {
    this(root, Scratch.under(root.resolve("scratch")));
  }

  private Cache(Path root, Scratch scratch) {
    this.root = root;
    this.scratch = scratch;
  }

  /** An empty cache that lasts as long as this process. */
  public Cache throwaway() {
    return new Cache(scratch.newFolder().path(), scratch);
  }

  /** A folder to work in, or to fill and then publish. */
  public Scratch.Folder newFolder() {
    return scratch.newFolder();
  }

  /** The entry, which {@code fill} makes if it is absent or damaged. */
  public Entry get(String kind, String key, Consumer<Path> fill) {
    return find(kind, key)
        .orElseGet(
            () -> {
              try (Scratch.Folder draft = newFolder()) {
                fill.accept(draft.path());
                return publish(kind, key, draft);
              }
            });
  }

  /** The entry, if it is there and whole. A damaged one is removed. */
  public Optional<Entry> find(String kind, String key) {
    Path folder = root.resolve(kind).resolve(key);
    if (!Files.exists(folder)) {
      return Optional.empty();
    }
    try {
      Map<String, String> found = checksums(folder);
      if (Arrays.equals(
          Files.readAllBytes(folder.resolve(MANIFEST)), Json.MAPPER.writeValueAsBytes(found))) {
        return Optional.of(new Entry(folder, found));
      }
    } catch (IOException e) {
      Job.checkInterrupt(); // Any other failure to read is damage.
    }
    try (Scratch.Folder bin = newFolder()) {
      // Moved first, so that no process sees half of it. Another may have done that already.
      var _ = folder.toFile().renameTo(bin.path().resolve(key).toFile());
    }
    return Optional.empty();
  }

  /** Moves {@code draft} into the cache. If the entry is there already, that one stays. */
  @CanIgnoreReturnValue
  public Entry publish(String kind, String key, Scratch.Folder draft) {
    Path folder = root.resolve(kind).resolve(key);
    return find(kind, key)
        .orElseGet(
            () ->
                Io.get(
                    "write to the cache at " + root,
                    () -> {
                      Map<String, String> checksums = checksums(draft.path());
                      Json.write(draft.path().resolve(MANIFEST), checksums);
                      Files.createDirectories(root.resolve(kind));
                      try {
                        Files.move(draft.path(), folder, StandardCopyOption.ATOMIC_MOVE);
                        return new Entry(folder, checksums);
                      } catch (FileSystemException lostRace) {
                        return find(kind, key).orElseThrow(() -> lostRace);
                      }
                    }));
  }

  private static Map<String, String> checksums(Path folder) throws IOException {
    var checksums = new TreeMap<String, String>();
    for (Path file : Io.list(folder)) {
      String name = file.getFileName().toString();
      if (!name.equals(MANIFEST)) {
        checksums.put(name, Digest.ofFile(file));
      }
    }
    return checksums;
  }
}
