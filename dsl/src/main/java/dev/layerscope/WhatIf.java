package dev.layerscope;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.forecast.Preview;
import dev.layerscope.text.Numbers;
import java.util.function.DoubleFunction;

/** What another recipe would give on the host. It is a forecast: only a lowering confirms it. */
public final class WhatIf {
  private final Preview preview;
  private final Goal goal;
  private final double before;

  WhatIf(Preview preview, Goal goal, double before) {
    this.preview = preview;
    this.goal = goal;
    this.before = before;
  }

  /** The recipe that was forecast: the one given, with {@code fitBiases()} if it needs that. */
  public Recipe recipe() {
    return preview.recipe();
  }

  /** The worst output's SQNR in dB, or the score if the report's goal is a task metric. */
  public double figure() {
    return preview.accuracy();
  }

  /** Whether that meets the report's goal. */
  public boolean reached() {
    return goal.isMetBy(figure());
  }

  @Override
  public String toString() {
    DoubleFunction<String> print = goal.metric().isPresent() ? Numbers::brief : Numbers::decibels;
    String forecast = print.apply(figure());
    String samples = Numbers.count(preview.samples(), "sample");
    return "%s would give about %s in place of %s, and %s the goal of %s.\nThis is a forecast on the host, from %s. A lowering confirms it."
        .formatted(
            recipe(), forecast, print.apply(before), reached() ? "meet" : "miss", goal, samples);
  }
}
