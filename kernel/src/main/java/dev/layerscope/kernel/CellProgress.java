package dev.layerscope.kernel;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Progress;
import dev.layerscope.text.Numbers;
import io.github.spencerpark.jupyter.kernel.BaseKernel;
import io.github.spencerpark.jupyter.kernel.display.DisplayData;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/**
 * Shows each call's progress in a line under the cell, updated each second and emptied at its end.
 */
final class CellProgress implements Progress.Listener {
  private static final Duration TICK = Duration.ofSeconds(1);
  private static final Duration LONGEST_WAIT = Duration.ofMillis(1500);

  private final BaseKernel kernel;
  private final Map<Thread, Line> lines = new HashMap<>();

  /** The latest progress, and when it was reported. */
  private record Line(
      String displayId, Progress progress, Optional<Duration> left, long reportedAt) {
    DisplayData now() {
      Duration since = Duration.ofNanos(System.nanoTime() - reportedAt);
      Duration elapsed = progress.elapsed().plus(since);
      var current = new Progress(progress.stage(), progress.done(), progress.total(), elapsed);
      String estimate = left.map(time -> ", " + Numbers.left(time.minus(since))).orElse("");
      var data = new DisplayData(current + estimate + " …");
      data.setDisplayId(displayId);
      return data;
    }
  }

  CellProgress(BaseKernel kernel) {
    this.kernel = kernel;
  }

  @Override
  public void update(Progress progress) {
    show(progress, Optional.empty());
  }

  @Override
  public void update(Progress progress, Duration left) {
    show(progress, Optional.of(left));
  }

  private synchronized void show(Progress progress, Optional<Duration> left) {
    Thread caller = Thread.currentThread();
    Line last = lines.get(caller);
    String id = last == null ? UUID.randomUUID().toString() : last.displayId();
    var line = new Line(id, progress, left, System.nanoTime());
    lines.put(caller, line);
    if (last == null) {
      kernel.display(line.now());
      Thread.ofPlatform().daemon().start(() -> tick(caller, id));
    } else {
      refresh(caller, id);
    }
  }

  private void tick(Thread caller, String id) {
    do {
      Uninterruptibles.sleepUninterruptibly(TICK);
    } while (refresh(caller, id));
  }

  /** Redraws the line with this id, and returns whether it is still shown. */
  @CanIgnoreReturnValue
  private synchronized boolean refresh(Thread caller, String id) {
    Line line = lines.get(caller);
    if (line == null || !line.displayId().equals(id)) {
      return false;
    }
    kernel.getIO().display.updateDisplay(line.now());
    return true;
  }

  @Override
  public synchronized void finished() {
    Optional.ofNullable(lines.remove(Thread.currentThread())).ifPresent(this::empty);
    notifyAll();
  }

  private void empty(Line line) {
    var nothing = new DisplayData();
    nothing.setDisplayId(line.displayId());
    kernel.getIO().display.updateDisplay(nothing);
  }

  /** Waits a moment for calls that were interrupted to clean up. */
  synchronized void awaitEnd() throws InterruptedException {
    long end = System.nanoTime() + LONGEST_WAIT.toNanos();
    while (!lines.isEmpty() && System.nanoTime() < end) {
      TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
    }
    lines.values().forEach(this::empty);
    lines.clear();
  }
}
