package dev.layerscope.forecast;

import dev.layerscope.api.Range;
import dev.layerscope.tensor.Encoding;

/** The integers of a quantized tensor. Signed codes have a range that is symmetric about zero. */
record Codes(long min, long max) {
  static final Codes SIGNED_16 = new Codes(-32767, 32767);

  static Codes ofActivations(NodeRecipe recipe) {
    return new Codes(0, (1L << recipe.activationBits()) - 1);
  }

  /** ExecuTorch leaves out the lowest code, except at 2 bits and for 16a8w with one scale. */
  static Codes ofWeights(NodeRecipe recipe, boolean perChannel) {
    int bits = recipe.weightBits();
    long top = (1L << (bits - 1)) - 1;
    boolean hasLowest = bits == 2 || (bits == 8 && recipe.activationBits() == 16 && !perChannel);
    return new Codes(hasLowest ? -top - 1 : -top, top);
  }

  /** ExecuTorch gives no tensor a smaller scale than this, in a node with such activations. */
  static float leastScale(int activationBits) {
    return (float) (1e-4 / ((1L << activationBits) - 1));
  }

  int bits() {
    return Long.SIZE - Long.numberOfLeadingZeros(max - min);
  }

  boolean isSigned() {
    return min < 0;
  }

  /** The scale of signed codes. As in PyTorch, it is computed in float32. */
  float scale(double magnitude, float least) {
    return Math.max((float) magnitude / ((float) (max - min) / 2), least);
  }

  /** The encoding that PyTorch's observers make of a finite range. */
  Encoding encode(Range range, float least) {
    if (isSigned()) {
      return new Encoding(scale(range.magnitude(), least), 0, min, max);
    }
    float low = (float) Math.min(range.low(), 0);
    float high = (float) Math.max(range.high(), 0);
    float scale = Math.max(Math.min(high - low, Float.MAX_VALUE) / (float) max, least);
    return new Encoding(scale, Math.clamp((long) Math.rint(-low / scale), min, max), min, max);
  }
}
