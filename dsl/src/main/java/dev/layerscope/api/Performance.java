package dev.layerscope.api;

/** How HTP trades speed against power. ExecuTorch's default is {@code BURST}. */
public enum Performance {
  DEFAULT,
  SUSTAINED_HIGH_PERFORMANCE,
  BURST,
  HIGH_PERFORMANCE,
  POWER_SAVER,
  LOW_POWER_SAVER,
  HIGH_POWER_SAVER,
  LOW_BALANCED,
  BALANCED
}
