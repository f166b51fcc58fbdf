package dev.layerscope.api;

/** A job that could not be done. The message says what failed, what was found and what to do. */
public final class LayerscopeException extends RuntimeException {
  public LayerscopeException(String message) {
    super(message);
  }

  public LayerscopeException(String message, Throwable cause) {
    super(message, cause);
  }
}
