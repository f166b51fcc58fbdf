package dev.layerscope.graph;

import java.util.Optional;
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

  /**
   * Computed from other constants; if by dequantizing, {@code original} is its value in F.
   *
   * @param tuned what the quantizer was given in place of {@code original}, if anything
   * @param exported its value before {@code equalize()}, if that changed it
   */
  record Derived(
      Node node,
      @Nullable StoredTensor original,
      Optional<StoredTensor> tuned,
      Optional<StoredTensor> exported)
      implements Constant {
    public Derived(Node node, @Nullable StoredTensor original) {
      this(node, original, Optional.empty(), Optional.empty());
    }
  }
}
