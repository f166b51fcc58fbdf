package dev.layerscope;

import dev.layerscope.api.Place;
import dev.layerscope.api.Target;

/** A model lowered for a target. It is compiled when it is first run. */
public final class Program {
  private final Quantized quantized;
  private final Target target;

  Program(Quantized quantized, Target target) {
    this.quantized = quantized;
    this.target = target;
  }

  /** A run on the model's evaluation samples or, if it has none, on those of calibration. */
  public Run run(Place place) {
    return new Run(
        new Experiment(quantized, target, place, quantized.samples()),
        this + ".run(" + place + ")");
  }

  /** A run on the given samples. */
  public Run run(Place place, Samples samples) {
    return new Run(
        new Experiment(quantized, target, place, samples),
        this + ".run(" + place + ", " + samples + ")");
  }

  @Override
  public String toString() {
    return quantized + ".lower(" + target + ")";
  }
}
