package dev.layerscope.api;

/** How calibration finds the range of an activation. */
public enum Observer {
  /** ExecuTorch's default. Each sample moves the range by 1%, so the first one mostly sets it. */
  MOVING_AVERAGE,
  /** The lowest and the highest value of any sample. */
  MIN_MAX,
  /** The range with the least squared error, which clips rare large values. */
  HISTOGRAM
}
