package dev.layerscope.analysis;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Statistics;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The sums of a run's first samples, kept in the cache as it goes. A run that broke off resumes
 * from them, and so does one with more samples at the end.
 */
final class Checkpoints implements AutoCloseable {
  private static final String KIND = "sums";
  private static final String FILE = "sums.json";
  // The next save waits this many times as long as the last one took.
  private static final int PATIENCE = 30;

  private final Cache cache;
  private final List<String> keys = new ArrayList<>();
  private final Statistics total;
  private final int resumed;
  private int saved;
  private long due = System.nanoTime();

  /** {@code key} is the digest of all else that decides the sums. Without one, nothing is kept. */
  Checkpoints(Cache cache, Optional<String> key, List<Sample> samples) {
    this.cache = cache;
    if (key.isPresent()) {
      for (Sample sample : samples) {
        keys.add(Digest.of(keys.isEmpty() ? key.get() : keys.getLast(), sample.digest()));
      }
    }
    total =
        keys.reversed().stream()
            .flatMap(known -> read(known).stream())
            .findFirst()
            .orElseGet(Statistics::new);
    resumed = done();
    saved = resumed;
  }

  /** Reads a checkpoint, which a process that is further on may remove at any time. */
  private Optional<Statistics> read(String key) {
    try {
      return cache.find(KIND, key).map(entry -> Statistics.read(entry.file(FILE)));
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return Optional.empty();
    }
  }

  /** The sums so far. */
  Statistics total() {
    return total;
  }

  /** How many samples the sums hold. */
  int done() {
    return Math.toIntExact(total.samples());
  }

  void add(Statistics sample) {
    total.merge(sample);
    if (System.nanoTime() >= due) {
      save();
    }
  }

  private void save() {
    if (!keys.isEmpty() && done() > saved) {
      long start = System.nanoTime();
      var _ = cache.get(KIND, keys.get(done() - 1), folder -> total.write(folder.resolve(FILE)));
      if (saved > resumed) {
        cache.remove(KIND, keys.get(saved - 1));
      }
      saved = done();
      due = System.nanoTime() + PATIENCE * (System.nanoTime() - start);
    }
  }

  /** Saves the rest, also after a failure or an interrupt. */
  @Override
  public void close() {
    save();
  }
}
