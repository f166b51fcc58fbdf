package dev.layerscope.api;

import java.util.Optional;

/**
 * The device's own error: its result against the layer replayed from the device's own inputs.
 *
 * @param sqnr in dB, against the replay rounded as the device rounds
 * @param steps in quantization steps, where the device gave codes
 * @param alarm which limit the error is beyond, if any
 */
public record DeviceError(double sqnr, Optional<Steps> steps, Optional<String> alarm) {
  /** The root mean square and the largest magnitude of the error. */
  public record Steps(double rms, double max) {}

  public boolean withinLimits() {
    return alarm.isEmpty();
  }
}
