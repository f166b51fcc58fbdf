package dev.layerscope.options;

import java.util.stream.Stream;

/** The bits of activations and of weights. */
public enum Precision {
  A8W8("8a8w", 8, 8),
  A8W4("8a4w", 8, 4),
  A16W8("16a8w", 16, 8),
  A16W4("16a4w", 16, 4),
  A16W4_BLOCKS("16a4w_block", 16, 4),
  A16W2("16a2w", 16, 2),
  A16W16("16a16w", 16, 16),
  FP16("fp16", 16, 16),
  FP16W8("fp16a8w", 16, 8);

  /** How many weights share a scale where Layerscope advises blocks. */
  public static final int BLOCK_SIZE = 16;

  private final String id;
  private final int activationBits;
  private final int weightBits;

  Precision(String id, int activationBits, int weightBits) {
    this.id = id;
    this.activationBits = activationBits;
    this.weightBits = weightBits;
  }

  /** The precision with this {@link #id}. */
  public static Precision of(String id) {
    return Stream.of(values())
        .filter(precision -> precision.id.equals(id))
        .findAny()
        .orElseThrow(() -> new IllegalArgumentException("there is no precision " + id));
  }

  /** ExecuTorch's name for it, which is also the one that is stored. */
  public String id() {
    return id;
  }

  public int activationBits() {
    return activationBits;
  }

  public int weightBits() {
    return weightBits;
  }

  /** Whether activations are floats in half precision, and not integer codes. */
  public boolean isHalf() {
    return this == FP16 || this == FP16W8;
  }

  public boolean allowsBlocks() {
    return this == A16W4 || this == A16W4_BLOCKS;
  }

  /** Whether ExecuTorch has quantization-aware training for it. */
  public boolean isTrainable() {
    return this != A16W16 && this != A8W4 && this != A16W2;
  }

  /** The constant of {@code Recipe} that a recipe with this precision starts from. */
  String constant() {
    return (allowsBlocks() ? A16W4 : this).name();
  }
}
