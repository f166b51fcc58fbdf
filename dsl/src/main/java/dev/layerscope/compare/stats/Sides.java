package dev.layerscope.compare.stats;

import dev.layerscope.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** One tensor as each side has it. Any may be absent. */
public record Sides(
    @Nullable Tensor reference, @Nullable Tensor quantized, @Nullable Tensor device) {
  /** The side nearest to what users get. */
  public @Nullable Tensor actual() {
    return device != null ? device : quantized;
  }
}
