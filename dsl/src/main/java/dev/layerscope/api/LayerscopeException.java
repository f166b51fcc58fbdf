package dev.layerscope.api;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A job that could not be done. The message says what failed, what was found and what to do, so the
 * stack trace starts at the call into Layerscope and leaves out its insides.
 */
public sealed class LayerscopeException extends RuntimeException permits CancelledException {
  public LayerscopeException(String message) {
    this(message, null);
  }

  public LayerscopeException(String message, @Nullable Throwable cause) {
    super(message, cause);
    StackTraceElement[] frames = getStackTrace();
    int entry = 0;
    for (int i = 0; i < frames.length; i++) {
      entry = frames[i].getClassName().startsWith("dev.layerscope.") ? i : entry;
    }
    setStackTrace(Arrays.copyOfRange(frames, entry, frames.length));
  }
}
