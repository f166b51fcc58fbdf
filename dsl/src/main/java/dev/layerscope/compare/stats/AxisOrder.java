package dev.layerscope.compare.stats;

import com.google.common.collect.Collections2;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.Tensor;
import java.util.Collection;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Looks for the order of axes in which a wrong tensor would be right. */
final class AxisOrder {
  private static final int MOST_AXES = 5;
  private static final int PROBES = 512;
  private static final double MATCH_DB = 20;
  private static final double UNRELATED_DB = 10;

  private AxisOrder() {}

  /**
   * The permutation of {@code expected} whose memory {@code device} holds, or the other way round;
   * or else an empty list. {@code layout} is the order in which the device's axes were dumped.
   */
  static List<Integer> find(Tensor expected, Tensor device, List<Integer> layout) {
    int rank = expected.shape().size();
    List<Integer> same = IntStream.range(0, rank).boxed().toList();
    if (rank < 2
        || rank > MOST_AXES
        || expected.size() < 8
        || agreement(expected, same, device, same) >= UNRELATED_DB) {
      return List.of();
    }
    List<Integer> dumped = layout.size() == rank ? layout : same;
    Collection<List<Integer>> orders = Collections2.orderedPermutations(same);
    return Stream.<Predicate<List<Integer>>>of(
            order -> match(expected, order, device, same),
            order -> match(expected, same, device, order),
            order -> match(expected, order, device, dumped))
        .flatMap(test -> orders.stream().filter(test))
        .findFirst()
        .orElse(List.of());
  }

  private static boolean match(
      Tensor one, List<Integer> oneOrder, Tensor other, List<Integer> otherOrder) {
    return agreement(one, oneOrder, other, otherOrder) >= MATCH_DB;
  }

  /** The SQNR at random positions. Only variation counts, since a constant matches anything. */
  private static double agreement(
      Tensor one, List<Integer> oneOrder, Tensor other, List<Integer> otherOrder) {
    var random = new Random(0);
    double sum = 0;
    double squares = 0;
    double noise = 0;
    for (int i = 0; i < PROBES; i++) {
      long position = random.nextLong(one.size());
      double a = one.get(TensorType.source(one.shape(), oneOrder, position));
      double b = other.get(TensorType.source(other.shape(), otherOrder, position));
      sum += a;
      squares += a * a;
      noise += (a - b) * (a - b);
    }
    double variation = squares - sum * sum / PROBES;
    return variation > 1e-9 * squares
        ? Moments.decibels(variation, noise)
        : Double.NEGATIVE_INFINITY;
  }
}
