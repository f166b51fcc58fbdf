package dev.layerscope;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.forecast.Preview;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;

/** What another recipe would give on the host. It is a forecast: only a lowering confirms it. */
public final class WhatIf {
  private final Preview preview;
  private final Goal goal;
  private final Results results;

  WhatIf(Preview preview, Goal goal, Results results) {
    this.preview = preview;
    this.goal = goal;
    this.results = results;
  }

  /** The recipe that was forecast, which is the one given. */
  public Recipe recipe() {
    return preview.recipe();
  }

  /** The worst output's SQNR in dB, or the score if the report's goal is a task metric. */
  public double figure() {
    return preview.accuracy();
  }

  /** Whether that meets the report's goal, on the host. */
  public boolean reached() {
    return goal.isMetBy(figure());
  }

  @Override
  public String toString() {
    var lines = new ArrayList<String>();
    lines.add(
        "On the host, %s would give about %s in place of %s, and %s the goal of %s."
            .formatted(
                recipe(),
                print(figure()),
                print(preview.before()),
                reached() ? "meet" : "miss",
                goal));
    if (preview.deviceDominates()) {
      lines.add(
          "But the report has %s on the device: the device's own error dominates it, and no forecast sees that error. See report.findings()."
              .formatted(print(results.figure())));
    }
    preview
        .withFittedBiases()
        .ifPresent(
            fitted ->
                lines.add(
                    "A bias would not fit into 32 bits. %s would give about %s."
                        .formatted(recipe().fitBiases(), print(fitted))));
    String all = Numbers.count(results.samples(), "sample");
    lines.add(
        "This is a forecast from %s. A lowering confirms it."
            .formatted(
                preview.samples() == results.samples()
                    ? all
                    : "%s of the %s, and another may be worse".formatted(preview.samples(), all)));
    return String.join("\n", lines);
  }

  private String print(double figure) {
    return Diagnosis.format(goal, figure);
  }
}
