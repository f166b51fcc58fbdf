package dev.layerscope.cache;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;

/** Removes the entries that were used longest ago, but none that a live process holds. */
record Eviction(Path root, Scratch scratch) {
  private record Candidate(String name, long used, long bytes) {}

  /** Brings the cache down to {@code limit} bytes, as far as that can be done. */
  void trimTo(long limit) {
    evict(all -> all - limit, false);
  }

  /** Frees {@code bytes}, or else nothing. */
  void free(long bytes) {
    evict(_ -> bytes, true);
  }

  private void evict(LongUnaryOperator wantedOfAll, boolean allOrNothing) {
    try (Scratch.Folder bin = scratch.newFolder()) {
      scratch.exclusively(() -> moveOldest(wantedOfAll, allOrNothing, bin.path()));
    }
  }

  /** Moves entries away, so that no process sees half of one. Returns the bytes still wanted. */
  private long moveOldest(LongUnaryOperator wantedOfAll, boolean allOrNothing, Path bin)
      throws IOException {
    List<Candidate> entries = entries();
    long wanted = wantedOfAll.applyAsLong(entries.stream().mapToLong(Candidate::bytes).sum());
    Set<String> held = scratch.heldByAny();
    entries.removeIf(entry -> held.contains(entry.name()));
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

  /** Lists only folders that look like entries, since the cache may be among a user's files. */
  private List<Candidate> entries() {
    var entries = new ArrayList<Candidate>();
    for (File kind : children(root.toFile())) {
      for (File entry : children(kind)) {
        String key = entry.getName();
        if (key.matches("\\p{XDigit}{64}") && new File(entry, Cache.MANIFEST).exists()) {
          long bytes = Stream.of(children(entry)).mapToLong(File::length).sum();
          entries.add(new Candidate(kind.getName() + "/" + key, entry.lastModified(), bytes));
        }
      }
    }
    return entries;
  }

  private static File[] children(File folder) {
    return Objects.requireNonNullElse(folder.listFiles(), new File[0]);
  }
}
