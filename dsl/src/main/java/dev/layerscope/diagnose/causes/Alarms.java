package dev.layerscope.diagnose.causes;

import dev.layerscope.api.Deviation;
import dev.layerscope.api.DeviceError;
import java.util.Optional;

/** Tells the alarms that are faults from those that follow from one, or that hardly matter. */
public final class Alarms {
  // Under this, the device has little in common with the host's tensor.
  private static final double UNRELATED_DB = 10;

  // Four times the limits on the RMS.
  private static final double MARGINAL_NARROW_STEPS = 4;
  private static final double MARGINAL_WIDE_STEPS = 256;
  private static final double MARGINAL_DB = 38;

  private Alarms() {}

  /** Whether a value's own error on the device is close to the limits. */
  public static boolean isMarginal(DiagnosisContext context, String value) {
    DeviceError error = context.layer(value).deviceError().orElse(null);
    double limit = context.isNarrow(value) ? MARGINAL_NARROW_STEPS : MARGINAL_WIDE_STEPS;
    return error != null
        && error.steps().map(steps -> steps.rms() <= limit).orElse(error.sqnr() >= MARGINAL_DB);
  }

  /**
   * Whether an alarm that comes after a fault may be that fault's doing: the layer's input has
   * little in common with Q's; or it read a ruined signal, and is only a little off, or gives
   * integers, whose error no what-if can weigh.
   */
  public static boolean mayFollow(DiagnosisContext context, String value) {
    boolean slight = isMarginal(context, value) || !context.graph().value(value).isFloat();
    return context.producer(value).inputs().stream()
        .filter(context.graph()::computes)
        .map(input -> context.layer(input).deviations())
        .anyMatch(
            read ->
                isUnrelated(read.quantizedToDevice()) || (slight && isUnrelated(read.device())));
  }

  private static boolean isUnrelated(Optional<Deviation> deviation) {
    return deviation
        .filter(found -> Double.isNaN(found.sqnr()) || found.sqnr() < UNRELATED_DB)
        .isPresent();
  }
}
