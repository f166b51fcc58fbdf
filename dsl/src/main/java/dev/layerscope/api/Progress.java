package dev.layerscope.api;

import java.time.Duration;

/**
 * How far a slow call has come.
 *
 * @param stage what is being done, such as {@code lower}
 * @param done the samples finished
 * @param total the samples in all, or 0 for a stage that does not count them
 * @param elapsed the time since the call began
 */
public record Progress(String stage, long done, long total, Duration elapsed) {
  /** Told of progress, on the thread of the call. */
  public interface Listener {
    void update(Progress progress);

    /**
     * As {@link #update(Progress)}, for a stage that is expected to take about {@code left} more.
     */
    default void update(Progress progress, Duration left) {
      update(progress);
    }

    /** The call has ended, in success or failure. */
    default void finished() {}
  }

  @Override
  public String toString() {
    String count =
        (total > 1 || done > 0 ? ", sample " + (done + 1) : "") + (total > 1 ? " of " + total : "");
    return stage + count + " (at " + elapsed.toSeconds() + " s)";
  }
}
