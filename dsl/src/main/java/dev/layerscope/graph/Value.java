package dev.layerscope.graph;

/** A tensor that a node computes: its {@code index}th output. */
public record Value(String name, int index, TensorType type) {
  public boolean isFloat() {
    return type.dtype().isFloat();
  }
}
