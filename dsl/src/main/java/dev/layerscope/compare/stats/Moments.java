package dev.layerscope.compare.stats;

import dev.layerscope.api.Deviation;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * The sums behind a {@link Deviation}. A NaN spoils them, as it should. Where both sides hold the
 * same infinity, as masks do, they agree and the position adds nothing.
 */
public final class Moments {
  private long count;
  private double reference;
  private double actual;
  private double product;
  private double noise;
  private double absolute;
  private double largest;

  public static Moments of(Tensor reference, Tensor actual) {
    var total = new Moments();
    Window.inParts(
            List.of(reference, actual),
            -1,
            window -> {
              var part = new Moments();
              while (window.advance()) {
                part.add(BlockSums.of(window, reference, actual), window.count());
              }
              return part;
            })
        .forEach(total::merge);
    return total;
  }

  public void add(double[] references, double[] actuals, int length) {
    add(BlockSums.of(references, actuals, length), length);
  }

  private void add(double[] lanes, int length) {
    double sum = BlockSums.sum(lanes, BlockSums.ABSOLUTE);
    count += length;
    reference += BlockSums.sum(lanes, BlockSums.REFERENCE);
    actual += BlockSums.sum(lanes, BlockSums.ACTUAL);
    product += BlockSums.sum(lanes, BlockSums.PRODUCT);
    noise += BlockSums.sum(lanes, BlockSums.NOISE);
    absolute += sum;
    largest = Math.max(largest, Double.isNaN(sum) ? sum : BlockSums.largest(lanes));
  }

  public void merge(Moments other) {
    count += other.count;
    reference += other.reference;
    actual += other.actual;
    product += other.product;
    noise += other.noise;
    absolute += other.absolute;
    largest = Math.max(largest, other.largest);
  }

  boolean isEmpty() {
    return count == 0;
  }

  double noise() {
    return noise;
  }

  public double sqnr() {
    return decibels(reference, noise);
  }

  OptionalDouble sqnrIfAny() {
    return isEmpty() ? OptionalDouble.empty() : OptionalDouble.of(sqnr());
  }

  public Optional<Deviation> deviation() {
    double norms = Math.sqrt(reference) * Math.sqrt(actual);
    double cosine = noise == 0 ? 1 : norms == 0 ? 0 : Math.clamp(product / norms, -1.0, 1.0);
    return isEmpty()
        ? Optional.empty()
        : Optional.of(new Deviation(sqnr(), cosine, noise / count, absolute, largest));
  }

  static double decibels(double signal, double noise) {
    if (noise == 0) {
      return Double.POSITIVE_INFINITY;
    }
    return noise == Double.POSITIVE_INFINITY
        ? Double.NEGATIVE_INFINITY
        : 10 * Math.log10(signal / noise);
  }

  /** Orders SQNRs in dB from the worst, which is NaN, to the best. */
  public static boolean isWorse(double decibels, double than) {
    return decibels < than || (Double.isNaN(decibels) && !Double.isNaN(than));
  }
}
