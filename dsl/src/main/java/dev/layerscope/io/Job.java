package dev.layerscope.io;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Progress;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** One slow call of the DSL: it reports progress, and times the stages. */
public final class Job implements AutoCloseable {
  private static final String INTERRUPTED = "Interrupted. The stages that had finished are cached.";

  private final Progress.Listener listener;
  private final long started = System.nanoTime();
  private final Map<String, Double> seconds = new LinkedHashMap<>();

  public Job(Progress.Listener listener) {
    this.listener = listener;
    for (String stage : List.of("export", "quantize", "lower", "run", "compare")) {
      seconds.put(stage, 0.0);
    }
  }

  @CanIgnoreReturnValue
  public <T> T stage(String stage, Supplier<T> work) {
    return stage(stage, 0, 0, work);
  }

  /** Does one sample's share of a stage. Stages do not nest. */
  @CanIgnoreReturnValue
  public <T> T stage(String stage, long done, long total, Supplier<T> work) {
    checkInterrupt();
    long start = System.nanoTime();
    listener.update(new Progress(stage, done, total, Duration.ofNanos(start - started)));
    try {
      return work.get();
    } finally {
      seconds.merge(stage, (System.nanoTime() - start) / 1e9, Double::sum);
    }
  }

  /** Tells of a part of a long stage. */
  public void announce(String part) {
    listener.update(new Progress(part, 0, 0, Duration.ofNanos(System.nanoTime() - started)));
  }

  /** The time of each stage so far; none for one that came from the cache. */
  public Map<String, Double> seconds() {
    return Collections.unmodifiableMap(new LinkedHashMap<>(seconds));
  }

  /** Long loops call this, since an interrupt does not stop them by itself. */
  public static void checkInterrupt() {
    if (Thread.currentThread().isInterrupted()) {
      throw cancelled();
    }
  }

  /** Clears the interrupt, which this exception answers: the next cell may run on this thread. */
  public static LayerscopeException cancelled() {
    Thread.interrupted();
    return new LayerscopeException(INTERRUPTED);
  }

  /** For code that goes on after a failure. */
  public static void rethrowIfCancelled(LayerscopeException failure) {
    if (isCancellation(failure)) {
      throw failure;
    }
  }

  /** Whether a failure is the user's interrupt, which nothing may swallow. */
  public static boolean isCancellation(LayerscopeException failure) {
    return INTERRUPTED.equals(failure.getMessage());
  }

  @Override
  public void close() {
    listener.finished();
  }
}
