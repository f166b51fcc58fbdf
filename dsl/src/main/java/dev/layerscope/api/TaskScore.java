package dev.layerscope.api;

import java.util.OptionalDouble;

/** A task metric's mean over the samples, for Q and for D against the reference. */
public record TaskScore(double quantized, OptionalDouble device) {
  /** D's score, or Q's where there is no D. */
  public double overall() {
    return device.orElse(quantized);
  }
}
