package dev.layerscope.compare.stats;

import com.google.common.base.Preconditions;
import com.google.common.primitives.Longs;
import dev.layerscope.api.Side;
import dev.layerscope.tensor.Tensor;
import java.util.Collections;
import java.util.DoubleSummaryStatistics;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleConsumer;

/** How the finite values of one tensor are spread on each side, over the same bins. */
public record Histograms(Bins bins, Map<Side, List<Long>> counts) {
  public Histograms {
    counts = Collections.unmodifiableMap(new TreeMap<>(counts));
    Preconditions.checkArgument(
        counts.values().stream().allMatch(side -> side.size() == bins.count()),
        "a histogram does not fit its bins");
  }

  /** {@code step} is as for {@link Bins#over}. */
  public static Histograms of(Map<Side, Tensor> sides, double step) {
    var range = new DoubleSummaryStatistics();
    sides.values().forEach(tensor -> forEachFinite(tensor, range));
    Bins bins = Bins.over(range, step);
    var counts = new EnumMap<Side, List<Long>>(Side.class);
    sides.forEach(
        (side, tensor) -> {
          var own = new long[bins.count()];
          forEachFinite(tensor, value -> own[bins.of(value)]++);
          counts.put(side, Longs.asList(own));
        });
    return new Histograms(bins, counts);
  }

  private static void forEachFinite(Tensor tensor, DoubleConsumer action) {
    var window = new Window(tensor.shape(), -1);
    while (window.advance()) {
      double[] values = window.of(tensor);
      for (int i = 0; i < window.count(); i++) {
        if (Double.isFinite(values[i])) {
          action.accept(values[i]);
        }
      }
    }
  }
}
