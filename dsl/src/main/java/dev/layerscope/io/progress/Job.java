package dev.layerscope.io.progress;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Progress;
import dev.layerscope.io.Admission;
import dev.layerscope.io.Cancellation;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One slow call of the DSL: it waits its turn, reports progress, and times the stages. */
public final class Job implements AutoCloseable {
  // A rough bound on all processes of a call, most of which is the copies that lowering makes.
  private static final long BASE_BYTES = 1_000_000_000;
  private static final int COPIES_OF_WEIGHTS = 12;

  private final Progress.Listener listener;
  private final long started = System.nanoTime();
  private final Map<String, Double> seconds = new LinkedHashMap<>();
  private final Map<String, Long> firstSample = new HashMap<>();
  private @Nullable Pace pace;
  private boolean admitted;
  // When the current stage should end, from the start of the call.
  private Optional<Duration> end = Optional.empty();

  public Job(Progress.Listener listener) {
    this.listener = listener;
    for (String stage : List.of("export", "quantize", "lower", "run", "compare")) {
      seconds.put(stage, 0.0);
    }
  }

  /** Waits for a core. */
  public void begin() {
    Admission.OF_THIS_MACHINE.enter(this::announceWait);
    admitted = true;
  }

  private void announceWait() {
    end = Optional.empty();
    announce("wait for other calls");
  }

  /**
   * Sets the model whose stages follow, for the estimate of their times, and waits for its memory.
   */
  public void about(Pace model) {
    pace = model;
    if (model.megabytes() > 0) {
      Admission.OF_THIS_MACHINE.reserve(bytesFor(model.megabytes()), this::announceWait);
    }
  }

  /** About the most memory that the work on a model of this size takes. */
  public static long bytesFor(double megabytes) {
    return BASE_BYTES + Math.round(COPIES_OF_WEIGHTS * 1e6 * megabytes);
  }

  @CanIgnoreReturnValue
  public <T> T stage(String stage, Supplier<T> work) {
    return stage(stage, 0, 0, work);
  }

  /** Does one sample's share of a stage. Stages do not nest. */
  @CanIgnoreReturnValue
  public <T> T stage(String stage, long done, long total, Supplier<T> work) {
    Cancellation.check();
    long start = System.nanoTime();
    var progress = new Progress(stage, done, total, Duration.ofNanos(start - started));
    end = left(stage, done, total).map(progress.elapsed()::plus);
    tell(progress);
    try {
      T result = work.get();
      if (pace != null && done == 0) {
        pace.remember(stage, (System.nanoTime() - start) / 1e9);
      }
      return result;
    } finally {
      end = done + 1 < total ? end : Optional.empty();
      seconds.merge(stage, (System.nanoTime() - start) / 1e9, Double::sum);
    }
  }

  /** Estimates the time until the last sample has passed all the stages, which alternate. */
  private Optional<Duration> left(String stage, long done, long total) {
    long now = System.nanoTime();
    if (done == 0 || !firstSample.containsKey(stage)) {
      firstSample.put(stage, now);
      return Optional.ofNullable(pace)
          .map(known -> known.expected(stage).multipliedBy(Math.max(1, total - done)));
    }
    return Optional.of(
        Duration.ofNanos((now - firstSample.get(stage)) / done).multipliedBy(total - done));
  }

  /** Tells of a part of a long stage. */
  public void announce(String part) {
    tell(new Progress(part, 0, 0, Duration.ofNanos(System.nanoTime() - started)));
  }

  private void tell(Progress progress) {
    end.filter(time -> time.compareTo(progress.elapsed()) > 0)
        .ifPresentOrElse(
            time -> listener.update(progress, time.minus(progress.elapsed())),
            () -> listener.update(progress));
  }

  /** The time since the call began. */
  public Duration elapsed() {
    return Duration.ofNanos(System.nanoTime() - started);
  }

  /** The time of each stage so far; none for one that came from the cache. */
  public Map<String, Double> seconds() {
    return Collections.unmodifiableMap(new LinkedHashMap<>(seconds));
  }

  @Override
  public void close() {
    if (admitted) {
      Admission.OF_THIS_MACHINE.leave();
    }
    listener.finished();
  }
}
