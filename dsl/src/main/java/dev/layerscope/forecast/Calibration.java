package dev.layerscope.forecast;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Range;
import dev.layerscope.forecast.ObserverPlacement.Observation;
import dev.layerscope.graph.Sample;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Repeats calibration: it measures the float tensors once, and follows any observers over them. */
final class Calibration {
  private static final double AVERAGING = 0.01;

  /** One end of a range. A concat and its inputs hold the same ones, and so move each other's. */
  private static final class End {
    private float value;

    End(double value) {
      this.value = (float) value;
    }
  }

  private record Ends(End low, End high) {}

  private final WhatIfRunner whatIfs;
  private final List<Sample> samples;
  private final float averaging;
  private final Map<GraphEdits, List<Map<String, Range>>> measured = new HashMap<>();
  private final Map<GraphEdits, Map<String, Range>> constants = new HashMap<>();

  /** Of more than {@code most} samples, each that is taken stands for those that are not. */
  Calibration(WhatIfRunner whatIfs, List<Sample> all, int most) {
    this.whatIfs = whatIfs;
    samples = Sample.spread(all, most);
    averaging = (float) (1 - Math.pow(1 - AVERAGING, all.size() / (double) samples.size()));
  }

  /** The range of a constant, on the float graph with these edits. */
  Range ofConstant(String name, GraphEdits edits) {
    return constants
        .computeIfAbsent(edits, _ -> new HashMap<>())
        .computeIfAbsent(name, _ -> whatIfs.rangeOfConstant(edits, name));
  }

  /** The range of each observer, by its name, on the float graph with these edits. */
  Map<String, Range> ranges(List<Observation> observations, GraphEdits edits) {
    var found = new HashMap<String, Ends>();
    for (Map<String, Range> sample : measured.computeIfAbsent(edits, this::measure)) {
      for (Observation observation : observations) {
        String tensor = observation.tensor();
        Range seen =
            whatIfs.network().graph().computes(tensor)
                ? sample.get(tensor)
                : ofConstant(tensor, edits);
        if (seen != null) {
          Ends ends = next(found.get(observation.observer()), seen, observation);
          found.put(observation.observer(), ends);
          observation.overwrites().forEach(input -> found.put(input, ends));
        }
      }
    }
    var ranges = new HashMap<String, Range>();
    found.forEach((name, ends) -> ranges.put(name, new Range(ends.low.value, ends.high.value)));
    return ranges;
  }

  /** A histogram's range is taken to be that of min-max, which holds it. */
  private Ends next(@Nullable Ends ends, Range seen, Observation observation) {
    if (ends == null) {
      return new Ends(new End(seen.low()), new End(seen.high()));
    }
    if (!observation.overwrites().isEmpty()) {
      return new Ends(
          seen.low() < ends.low.value ? new End(seen.low()) : ends.low,
          seen.high() > ends.high.value ? new End(seen.high()) : ends.high);
    }
    if (observation.kind() == Observer.MOVING_AVERAGE) {
      ends.low.value += averaging * ((float) seen.low() - ends.low.value);
      ends.high.value += averaging * ((float) seen.high() - ends.high.value);
    } else {
      ends.low.value = Math.min(ends.low.value, (float) seen.low());
      ends.high.value = Math.max(ends.high.value, (float) seen.high());
    }
    return ends;
  }

  private List<Map<String, Range>> measure(GraphEdits edits) {
    return samples.stream().map(sample -> whatIfs.ranges(edits, List.of(sample))).toList();
  }
}
