package dev.layerscope.api;

/** Whose fault a finding is. */
public enum Blame {
  /** A sample, which is unlike those of calibration, holds NaN or carries a huge mask. */
  INPUT,
  /** The quantization: the host shows the loss too. */
  RECIPE,
  /** Lowering, the compiler or the device: a result does not follow from its inputs. */
  BACKEND,
  /** No cause could be shown. */
  UNKNOWN
}
