package dev.layerscope;

import dev.layerscope.api.Progress;
import java.time.Duration;

/** Progress on standard error: a line as each stage begins, and now and then within one. */
final class ProgressLines implements Progress.Listener {
  private static final Duration PAUSE = Duration.ofSeconds(5);

  private Duration last = Duration.ZERO;

  @Override
  public synchronized void update(Progress progress) {
    if (progress.done() == 0 || progress.elapsed().minus(last).compareTo(PAUSE) > 0) {
      last = progress.elapsed();
      System.err.println("layerscope: " + progress);
    }
  }
}
