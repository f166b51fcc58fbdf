package dev.layerscope.api;

/** The lowest and the highest of some values. */
public record Range(double low, double high) {
  /** The larger of the two magnitudes. */
  public double magnitude() {
    return Math.max(Math.abs(low), Math.abs(high));
  }

  /** The smallest range that holds both. */
  public Range span(Range other) {
    return new Range(Math.min(low, other.low), Math.max(high, other.high));
  }
}
