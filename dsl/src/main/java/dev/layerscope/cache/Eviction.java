package dev.layerscope.cache;

import java.io.File;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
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
      scratch.exclusively(
          () -> {
            List<Candidate> entries = entries();
            long wanted =
                wantedOfAll.applyAsLong(entries.stream().mapToLong(Candidate::bytes).sum());
            Set<String> held = scratch.heldByAny();
            List<Candidate> free =
                entries.stream()
                    .filter(entry -> !held.contains(entry.name()))
                    .sorted(Comparator.comparingLong(Candidate::used))
                    .toList();
            if (!allOrNothing || free.stream().mapToLong(Candidate::bytes).sum() >= wanted) {
              for (int i = 0; i < free.size() && wanted > 0; i++) {
                // Moved, so that no process sees half of it.
                wanted -=
                    root.resolve(free.get(i).name())
                            .toFile()
                            .renameTo(bin.path().resolve(Integer.toString(i)).toFile())
                        ? free.get(i).bytes()
                        : 0;
              }
            }
            return wanted;
          });
    }
  }

  /**
   * Only folders that are named as entries are: the cache may have been put among a user's files.
   */
  private List<Candidate> entries() {
    return children(root.toFile())
        .flatMap(
            kind ->
                children(kind)
                    .filter(
                        entry ->
                            entry.getName().matches("\\p{XDigit}{64}")
                                && new File(entry, Cache.MANIFEST).exists())
                    .map(
                        entry ->
                            new Candidate(
                                kind.getName() + "/" + entry.getName(),
                                entry.lastModified(),
                                children(entry).mapToLong(File::length).sum())))
        .toList();
  }

  private static Stream<File> children(File folder) {
    return Stream.ofNullable(folder.listFiles()).flatMap(Stream::of);
  }
}
