package dev.layerscope.io.progress;

import dev.layerscope.api.Progress;
import dev.layerscope.text.Numbers;
import java.time.Duration;

/** Progress on standard error: a line as each stage begins, and now and then within one. */
public final class ProgressLines implements Progress.Listener {
  private static final Duration PAUSE = Duration.ofSeconds(5);

  private Duration last = Duration.ZERO;

  @Override
  public void update(Progress progress) {
    print(progress, "");
  }

  @Override
  public void update(Progress progress, Duration left) {
    print(progress, left.toSeconds() < 2 ? "" : ", " + Numbers.left(left));
  }

  private synchronized void print(Progress progress, String left) {
    if (progress.done() == 0 || progress.elapsed().minus(last).compareTo(PAUSE) > 0) {
      last = progress.elapsed();
      System.err.println("layerscope: " + progress + left);
    }
  }
}
