package dev.layerscope.device;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Waits for the network for a limited time. The work is on a virtual thread, whose socket an
 * interrupt closes: dadb's own time-out is only for silence.
 */
final class Deadline {
  /** The time is up. */
  static final class Passed extends IOException {
    Passed(Duration limit) {
      super("no answer in " + limit.toSeconds() + " s");
    }
  }

  private Deadline() {}

  @CanIgnoreReturnValue
  static <T> T within(Duration limit, Io.Source<T> work) throws IOException {
    var task = new FutureTask<>(work::get);
    Thread.ofVirtual().name("layerscope-adb").start(task);
    try {
      return task.get(limit.toSeconds(), TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw new Passed(limit);
    } catch (InterruptedException e) {
      throw Cancellation.exception();
    } catch (ExecutionException e) {
      // dadb answers a garbled stream with unchecked exceptions.
      throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
    } finally {
      task.cancel(true);
    }
  }
}
