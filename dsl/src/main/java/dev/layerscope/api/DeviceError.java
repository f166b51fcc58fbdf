package dev.layerscope.api;

import java.util.List;
import java.util.Optional;

/**
 * The device's own error: its result against the layer replayed from the device's own inputs.
 *
 * @param sqnr in dB, against the replay rounded as the device rounds
 * @param steps in quantization steps, where the device gave codes
 * @param alarm which limit the error is beyond, if any
 * @param inCopy whether the layer was computed rightly, and these numbers are of a wrong copy that
 *     the device made of it: in another layout or encoding, or as an output
 * @param line the straight line that explains an alarm, if one does
 * @param axes the order of axes that explains an alarm, if one does; or else empty
 */
public record DeviceError(
    double sqnr,
    Optional<Steps> steps,
    Optional<String> alarm,
    boolean inCopy,
    Optional<Line> line,
    List<Integer> axes) {
  /** The root mean square and the largest magnitude of the error. */
  public record Steps(double rms, double max) {}

  /** The device gives {@code gain} times the replay plus {@code offsetSteps}, to within an RMS. */
  public record Line(double gain, double offsetSteps, double rmsSteps) {}

  public DeviceError {
    axes = List.copyOf(axes);
  }

  public boolean withinLimits() {
    return alarm.isEmpty();
  }
}
