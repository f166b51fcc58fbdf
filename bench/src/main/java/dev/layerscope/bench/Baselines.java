package dev.layerscope.bench;

import dev.layerscope.api.Deviation;
import dev.layerscope.api.Layer;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The two ways of blaming a layer that a table of cumulative errors offers. */
final class Baselines {
  // The limit in ExecuTorch's QNN debugger.
  private static final double COSINE_LIMIT = 0.95;
  // An exact layer would make every drop after it infinite.
  private static final double EXACT_DB = 100;

  private Baselines() {}

  /** The first layer whose cosine is under the limit. */
  static Optional<Layer> firstUnderCosineLimit(List<Layer> layers) {
    Predicate<Deviation> isUnder = deviation -> !(deviation.cosine() >= COSINE_LIMIT);
    return layers.stream()
        .filter(layer -> layer.deviations().device().filter(isUnder).isPresent())
        .findFirst();
  }

  /** The layer whose SQNR is furthest below that of the measured layer before it. */
  static Optional<Layer> largestDrop(List<Layer> layers) {
    List<Layer> measured =
        layers.stream().filter(layer -> layer.deviations().device().isPresent()).toList();
    return IntStream.range(1, measured.size())
        .boxed()
        .max(Comparator.comparingDouble(i -> sqnr(measured.get(i - 1)) - sqnr(measured.get(i))))
        .map(measured::get);
  }

  private static double sqnr(Layer layer) {
    double sqnr = layer.deviations().device().orElseThrow().sqnr();
    return Double.isNaN(sqnr) ? -EXACT_DB : Math.clamp(sqnr, -EXACT_DB, EXACT_DB);
  }
}
