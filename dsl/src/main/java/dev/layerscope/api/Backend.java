package dev.layerscope.api;

/** An engine of a Snapdragon chip. */
public enum Backend {
  /** The Hexagon tensor processor. */
  HTP,
  /** The low-power AI engine. */
  LPAI,
  /** The Adreno GPU. */
  GPU
}
