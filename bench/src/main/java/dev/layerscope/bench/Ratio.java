package dev.layerscope.bench;

import dev.layerscope.text.Numbers;

/** One of Layerscope's measurements, its baseline, and the highest ratio that meets the target. */
record Ratio(String work, double ours, double against, String unit, double target) {
  /** For a ratio that is only reported. */
  static final double NO_TARGET = Double.POSITIVE_INFINITY;

  static final String HEADING =
      "%-72s %11s %11s %7s %7s".formatted("Work", "Ours", "Against", "Ratio", "Target");

  boolean isMet() {
    return ours / against <= target;
  }

  @Override
  public String toString() {
    return "%-72s %8s %-2s %8s %-2s %7s %7s  %s"
        .formatted(
            work,
            Numbers.fixed(ours, 2),
            unit,
            Numbers.fixed(against, 2),
            unit,
            Numbers.fixed(ours / against, 3),
            target == NO_TARGET ? "" : Numbers.brief(target),
            target == NO_TARGET ? "" : isMet() ? "met" : "MISSED");
  }
}
