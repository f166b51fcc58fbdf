package dev.layerscope.api;

import dev.layerscope.options.Expressions;

/** An axis of an input that may be shorter than in the model's first sample. */
public record DynamicAxis(String input, int axis) {
  @Override
  public String toString() {
    return Expressions.call("dynamic", input, axis);
  }
}
