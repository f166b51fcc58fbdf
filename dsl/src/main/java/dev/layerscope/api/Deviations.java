package dev.layerscope.api;

import java.util.Optional;

/**
 * The three sides against one another. A pair is absent when one of its sides is.
 *
 * @param quantized Q against the reference, which is the error of the recipe
 * @param device D against the reference, which is what users get
 * @param quantizedToDevice D against Q, which accumulates and so does not show who is at fault
 * @param worstSample the sample with the lowest SQNR against the reference: D's, or else Q's
 */
public record Deviations(
    Optional<Deviation> quantized,
    Optional<Deviation> device,
    Optional<Deviation> quantizedToDevice,
    Optional<WorstSample> worstSample) {
  /** A sample's position, from 0, and its SQNR in dB. */
  public record WorstSample(long index, double sqnr) {}

  /** D against the reference, or Q against it where there is no D. */
  public Optional<Deviation> overall() {
    return device.or(() -> quantized);
  }
}
