package dev.layerscope.compare;

import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviations;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The sums of one sample or of many, for every layer and output. */
public final class Statistics {
  private final Map<String, LayerStatistics> layers = new HashMap<>();
  private final Map<Integer, PairStatistics> outputs = new HashMap<>();
  private final Set<String> unmatched = new LinkedHashSet<>();
  private long dumped;
  private long samples;

  static Statistics ofOneSample(@Nullable MatchedDump dump) {
    var statistics = new Statistics();
    statistics.samples = 1;
    if (dump != null) {
      statistics.dumped = dump.dumped();
      statistics.unmatched.addAll(dump.unmatched());
    }
    return statistics;
  }

  LayerStatistics layer(String value) {
    return layers.computeIfAbsent(value, _ -> new LayerStatistics());
  }

  PairStatistics output(int index) {
    return outputs.computeIfAbsent(index, _ -> new PairStatistics());
  }

  /** Takes over {@code other}, which must not be used again. */
  public void merge(Statistics other) {
    other.layers.forEach((value, statistics) -> layer(value).merge(statistics));
    other.outputs.forEach((index, statistics) -> output(index).merge(statistics));
    unmatched.addAll(other.unmatched);
    dumped = Math.max(dumped, other.dumped);
    samples += other.samples;
  }

  /** The sample with the worst output so far. */
  public long worstSample() {
    return outputs.values().stream()
        .flatMap(output -> output.deviations().worstSample().stream())
        .reduce((a, b) -> Moments.isWorse(b.sqnr(), a.sqnr()) ? b : a)
        .map(Deviations.WorstSample::index)
        .orElse(0L);
  }

  long samples() {
    return samples;
  }

  Checks checks(SelfCheck check) {
    return new Checks(
        check.floatSqnr(),
        check.quantizedSqnr(),
        dumped,
        List.copyOf(unmatched),
        check.undumpedSqnr(),
        check.inferredAxes());
  }
}
