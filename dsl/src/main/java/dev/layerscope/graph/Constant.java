package dev.layerscope.graph;

import org.jspecify.annotations.Nullable;

/** A weight, bias, buffer or literal. */
public sealed interface Constant {
  default TensorType type() {
    return switch (this) {
      case Stored stored -> stored.tensor().type();
      case Derived derived -> derived.node().outputs().getFirst().type();
    };
  }

  /** Bytes as the program holds them. */
  record Stored(StoredTensor tensor) implements Constant {}

  /** Computed from other constants; if by dequantizing, {@code original} is what was quantized. */
  record Derived(Node node, @Nullable StoredTensor original) implements Constant {}
}
