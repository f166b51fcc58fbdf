package dev.layerscope.compare;

import dev.layerscope.api.Deviation;
import dev.layerscope.tensor.Tensor;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * The sums behind a {@link Deviation}. A NaN spoils them, as it should. Where both sides hold the
 * same infinity, as masks do, they agree and the position adds nothing.
 */
final class Moments {
  private long count;
  private double reference;
  private double actual;
  private double product;
  private double noise;
  private double absolute;
  private double largest;

  static Moments of(Tensor reference, Tensor actual) {
    var moments = new Moments();
    var window = new Window(reference.shape(), -1);
    while (window.advance()) {
      moments.add(window.of(reference), window.of(actual), window.count());
    }
    return moments;
  }

  void add(double[] references, double[] actuals, int length) {
    double aa = 0;
    double bb = 0;
    double ab = 0;
    double dd = 0;
    double d1 = 0;
    double max = 0;
    for (int i = 0; i < length; i++) {
      double a = references[i];
      double b = actuals[i];
      if (a == b && Double.isInfinite(a)) {
        continue;
      }
      double difference = Math.abs(a - b);
      aa += a * a;
      bb += b * b;
      ab += a * b;
      dd += difference * difference;
      d1 += difference;
      if (difference > max) {
        max = difference;
      }
    }
    count += length;
    reference += aa;
    actual += bb;
    product += ab;
    noise += dd;
    absolute += d1;
    largest = Math.max(largest, Double.isNaN(d1) ? d1 : max);
  }

  void merge(Moments other) {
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

  double sqnr() {
    return decibels(reference, noise);
  }

  OptionalDouble sqnrIfAny() {
    return isEmpty() ? OptionalDouble.empty() : OptionalDouble.of(sqnr());
  }

  Optional<Deviation> deviation() {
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

  /** Orders figures in dB from the worst, which is NaN, to the best. */
  static boolean isWorse(double decibels, double than) {
    return decibels < than || (Double.isNaN(decibels) && !Double.isNaN(than));
  }
}
