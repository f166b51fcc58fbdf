package dev.layerscope.io;

import dev.layerscope.api.CancelledException;
import java.util.concurrent.locks.Lock;

/** The user's interrupt, as the exception that ends a call. */
public final class Cancellation {
  private Cancellation() {}

  /** Long loops call this, since an interrupt does not stop them by itself. */
  public static void check() {
    if (Thread.currentThread().isInterrupted()) {
      throw exception();
    }
  }

  /** Waits for a lock, unless the call is cancelled first. */
  public static void lock(Lock lock) {
    try {
      lock.lockInterruptibly();
    } catch (InterruptedException e) {
      throw exception();
    }
  }

  /** Clears the thread's interrupt, because the next cell may run on this thread. */
  public static CancelledException exception() {
    Thread.interrupted();
    return new CancelledException();
  }

  /** Code that goes on after a failure calls this first, so that it never swallows an interrupt. */
  public static void rethrow(RuntimeException failure) {
    if (failure instanceof CancelledException) {
      throw failure;
    }
  }
}
