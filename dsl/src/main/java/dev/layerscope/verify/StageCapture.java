package dev.layerscope.verify;

import dev.layerscope.check.Check;
import dev.layerscope.compare.StageDiff;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.view.StageViews;

/** Every result of one stage of a model, for one sample. */
public record StageCapture(String model, Sample sample, Snapshot snapshot) {
  public Check check(StageCapture later) {
    return StageViews.check(
        snapshot.stage(), later.snapshot.stage(), StageDiff.of(snapshot, later.snapshot));
  }
}
