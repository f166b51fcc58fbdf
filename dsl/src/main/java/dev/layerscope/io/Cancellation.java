package dev.layerscope.io;

import dev.layerscope.api.LayerscopeException;

/** The user's interrupt, as the exception that ends a call. */
public final class Cancellation {
  private static final String MESSAGE = "Interrupted. The stages that had finished are cached.";

  private Cancellation() {}

  /** Long loops call this, since an interrupt does not stop them by itself. */
  public static void check() {
    if (Thread.currentThread().isInterrupted()) {
      throw exception();
    }
  }

  /** Clears the thread's interrupt, because the next cell may run on this thread. */
  public static LayerscopeException exception() {
    Thread.interrupted();
    return new LayerscopeException(MESSAGE);
  }

  /** Code that goes on after a failure calls this first, so that it never swallows an interrupt. */
  public static void rethrow(LayerscopeException failure) {
    if (MESSAGE.equals(failure.getMessage())) {
      throw failure;
    }
  }
}
