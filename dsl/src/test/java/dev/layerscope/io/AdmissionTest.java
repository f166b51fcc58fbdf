package dev.layerscope.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.layerscope.api.CancelledException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class AdmissionTest {
  private final Admission admission = new Admission(2, () -> 100);

  /** A call on a thread of its own, which runs until it is ended. */
  private final class Call {
    final BlockingQueue<String> events = new LinkedBlockingQueue<>();
    final CountDownLatch end = new CountDownLatch(1);
    final FutureTask<Boolean> task;
    final Thread thread;

    Call(long bytes) {
      task = new FutureTask<>(() -> run(bytes), true);
      thread = Thread.ofPlatform().daemon().start(task);
    }

    private void run(long bytes) {
      admission.enter(() -> events.add("waits for a core"));
      try {
        admission.reserve(bytes, () -> events.add("waits for memory"));
        events.add("runs");
        Uninterruptibles.awaitUninterruptibly(end);
      } finally {
        admission.leave();
      }
    }

    void expect(String event) throws InterruptedException {
      assertThat(events.take()).isEqualTo(event);
    }
  }

  private Call started(long bytes, String event) throws InterruptedException {
    var call = new Call(bytes);
    call.expect(event);
    return call;
  }

  @Test
  void callsBeyondTheCoresWaitTheirTurnAndMayBeCancelled() throws Exception {
    Call first = started(1, "runs");
    var _ = started(1, "runs");
    Call cancelled = started(1, "waits for a core");
    Call next = started(1, "waits for a core");
    Call last = started(1, "waits for a core");

    cancelled.thread.interrupt();
    assertThatThrownBy(cancelled.task::get).hasCauseInstanceOf(CancelledException.class);
    first.end.countDown();

    next.expect("runs");
    assertThat(last.events).isEmpty();
    assertThat(admission.running()).isEqualTo(2);
  }

  @Test
  void aCallWaitsForMemoryButAloneMayAskForMoreThanThereIs() throws Exception {
    Call first = started(60, "runs");
    Call huge = started(500, "waits for memory");

    first.end.countDown();

    huge.expect("runs");
  }

  @Test
  void aCallWithinAnotherNeedsNoCoreAndEndsNothing() throws Exception {
    var _ = started(1, "runs");
    admission.enter(() -> {});

    admission.enter(() -> {});
    admission.leave();

    assertThat(admission.running()).isEqualTo(2);
    admission.leave();
    assertThat(admission.running()).isEqualTo(1);
  }
}
