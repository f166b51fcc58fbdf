package dev.layerscope.api;

/** A call that ended because its thread was interrupted, or because Java is shutting down. */
public final class CancelledException extends LayerscopeException {
  public CancelledException() {
    super("Interrupted. The stages that had finished are cached.");
  }
}
