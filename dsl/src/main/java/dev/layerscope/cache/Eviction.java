package dev.layerscope.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Json;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.LongUnaryOperator;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Removes the entries that were used longest ago, but none that a live process holds. */
record Eviction(Path root, Scratch scratch) {
  private static final Pattern DIGEST = Pattern.compile("[0-9a-f]{64}");

  private record Candidate(String name, long used, long bytes) {}

  /** Brings the entries and the temporary files down to {@code limit} bytes, if that can be. */
  void trimTo(long limit) {
    evict(all -> all - limit, false);
  }

  /** Frees {@code bytes}, or else nothing. */
  void free(long bytes) {
    evict(_ -> bytes, true);
  }

  private void evict(LongUnaryOperator wantedOfAll, boolean allOrNothing) {
    if (evictUnheld(wantedOfAll, allOrNothing) > 0) {
      Holds.releaseUnreachable();
      evictUnheld(wantedOfAll, allOrNothing);
    }
  }

  @CanIgnoreReturnValue
  private long evictUnheld(LongUnaryOperator wantedOfAll, boolean allOrNothing) {
    try (Scratch.Folder bin = scratch.newFolder()) {
      return scratch.exclusively(() -> moveOldest(wantedOfAll, allOrNothing, bin.path()));
    }
  }

  /** Moves entries away, so that no process sees half of one. Returns the bytes still wanted. */
  private long moveOldest(LongUnaryOperator wantedOfAll, boolean allOrNothing, Path bin)
      throws IOException {
    List<Candidate> entries = entries();
    long temporary = scratch.marked().stream().map(Path::toFile).mapToLong(Eviction::bytes).sum();
    long wanted =
        wantedOfAll.applyAsLong(temporary + entries.stream().mapToLong(Candidate::bytes).sum());
    Predicate<String> held = scratch.heldByAny();
    entries.removeIf(entry -> held.test(entry.name()));
    entries.sort(Comparator.comparingLong(Candidate::used));
    if (allOrNothing && entries.stream().mapToLong(Candidate::bytes).sum() < wanted) {
      return wanted;
    }
    for (int i = 0; i < entries.size() && wanted > 0; i++) {
      File folder = root.resolve(entries.get(i).name()).toFile();
      if (folder.renameTo(bin.resolve(Integer.toString(i)).toFile())) {
        wanted -= entries.get(i).bytes();
      }
    }
    return wanted;
  }

  /** Lists only folders that have our manifest, since the cache may be among a user's files. */
  private List<Candidate> entries() {
    var entries = new ArrayList<Candidate>();
    for (File kind : children(root.toFile())) {
      for (File entry : children(kind)) {
        String key = entry.getName();
        if (DIGEST.matcher(key).matches() && hasOurManifest(entry)) {
          entries.add(
              new Candidate(kind.getName() + "/" + key, entry.lastModified(), bytes(entry)));
        }
      }
    }
    return entries;
  }

  /** Other tools also name folders by a digest, and put a manifest.json into them. */
  private static boolean hasOurManifest(File entry) {
    try {
      JsonNode manifest = Json.MAPPER.readTree(new File(entry, Cache.MANIFEST));
      return manifest.isObject()
          && !manifest.isEmpty()
          && manifest.valueStream().allMatch(sum -> DIGEST.matcher(sum.asString("")).matches())
          && Stream.of(children(entry))
              .map(File::getName)
              .allMatch(name -> name.equals(Cache.MANIFEST) || manifest.has(name));
    } catch (JacksonException e) {
      return false;
    }
  }

  /** The size of a file or a folder, which may be deleted meanwhile. */
  static long bytes(File file) {
    return file.isFile()
        ? file.length()
        : Stream.of(children(file)).mapToLong(Eviction::bytes).sum();
  }

  private static File[] children(File folder) {
    return Objects.requireNonNullElse(folder.listFiles(), new File[0]);
  }
}
