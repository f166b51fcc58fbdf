package dev.layerscope.compare.stats;

import dev.layerscope.api.Side;
import dev.layerscope.tensor.Tensor;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;

/**
 * How one side differs from another, by the other's value. It holds counts in a grid, and no value
 * of either tensor.
 *
 * @param across the bins of {@code from}
 * @param up the bins of {@code to} minus {@code from}
 * @param cells the cells that are not empty
 */
public record ErrorByValue(Side from, Side to, Bins across, Bins up, List<Cell> cells) {
  /** How many values are in the bin {@code x} of {@code across} and {@code y} of {@code up}. */
  public record Cell(int x, int y, long count) {}

  private interface Pairs {
    void accept(double value, double difference);
  }

  /** {@code step} is the layer's. Only Q and D are on its grid. */
  public static ErrorByValue of(Side from, Side to, Tensor first, Tensor second, double step) {
    var values = new DoubleSummaryStatistics();
    var differences = new DoubleSummaryStatistics();
    forEachFinite(
        first,
        second,
        (value, difference) -> {
          values.accept(value);
          differences.accept(difference);
        });
    Bins across = Bins.over(values, step);
    Bins up = Bins.over(differences, from == Side.QUANTIZED ? step : 0);
    var counts = new long[across.count() * up.count()];
    Pairs count =
        (value, difference) -> counts[across.of(value) * up.count() + up.of(difference)]++;
    forEachFinite(first, second, count);
    List<Cell> cells =
        IntStream.range(0, counts.length)
            .filter(i -> counts[i] > 0)
            .mapToObj(i -> new Cell(i / up.count(), i % up.count(), counts[i]))
            .toList();
    return new ErrorByValue(from, to, across, up, cells);
  }

  private static void forEachFinite(Tensor first, Tensor second, Pairs action) {
    var window = new Window(first.shape(), -1);
    while (window.advance()) {
      double[] values = window.of(first);
      double[] others = window.of(second);
      for (int i = 0; i < window.count(); i++) {
        if (Double.isFinite(others[i] - values[i])) {
          action.accept(values[i], others[i] - values[i]);
        }
      }
    }
  }
}
