package dev.layerscope.api;

import java.util.Optional;

/**
 * The device's own error: its result against the layer replayed from the device's own inputs.
 *
 * @param sqnr in dB, against the replay rounded as the device rounds
 * @param steps in quantization steps, where the device gave codes
 * @param alarm which limit the error is beyond, if any
 * @param inCopy whether the layer was computed rightly, and these figures are of a wrong copy that
 *     the device made of it: in another layout or encoding, or as an output
 */
public record DeviceError(
    double sqnr, Optional<Steps> steps, Optional<String> alarm, boolean inCopy) {
  /** The root mean square and the largest magnitude of the error. */
  public record Steps(double rms, double max) {}

  public boolean withinLimits() {
    return alarm.isEmpty();
  }
}
