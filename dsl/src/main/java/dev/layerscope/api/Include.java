package dev.layerscope.api;

/** What a bundle holds only on request, since it may be confidential. */
public enum Include {
  /**
   * Every layer's values and codes, for the first sample and the worst. The inputs are among them.
   */
  TENSORS,
  /** Every constant that a layer reads, in float and quantized. */
  WEIGHTS
}
