package dev.layerscope.kernel;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Progress;
import dev.layerscope.text.Numbers;
import io.github.spencerpark.jupyter.kernel.BaseKernel;
import io.github.spencerpark.jupyter.kernel.display.DisplayData;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Shows progress in a line under the cell, updated each second and emptied when a call ends. */
final class CellProgress implements Progress.Listener {
  private static final Duration TICK = Duration.ofSeconds(1);
  private static final Duration LONGEST_WAIT = Duration.ofMillis(1500);

  private final BaseKernel kernel;
  private @Nullable Line line;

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
    boolean first = line == null;
    String id = line == null ? UUID.randomUUID().toString() : line.displayId();
    line = new Line(id, progress, left, System.nanoTime());
    if (first) {
      kernel.display(line.now());
      Thread.ofPlatform().daemon().start(() -> tick(id));
    } else {
      refresh(id);
    }
  }

  private void tick(String id) {
    do {
      Uninterruptibles.sleepUninterruptibly(TICK);
    } while (refresh(id));
  }

  /** Redraws the line with this id, and returns whether it is still shown. */
  @CanIgnoreReturnValue
  private synchronized boolean refresh(String id) {
    if (line == null || !line.displayId().equals(id)) {
      return false;
    }
    kernel.getIO().display.updateDisplay(line.now());
    return true;
  }

  @Override
  public synchronized void finished() {
    if (line != null) {
      var nothing = new DisplayData();
      nothing.setDisplayId(line.displayId());
      kernel.getIO().display.updateDisplay(nothing);
      line = null;
      notifyAll();
    }
  }

  /** Waits a moment for a call that was interrupted to clean up. */
  synchronized void awaitEnd() throws InterruptedException {
    long end = System.nanoTime() + LONGEST_WAIT.toNanos();
    while (line != null && System.nanoTime() < end) {
      TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
    }
    finished();
  }
}
