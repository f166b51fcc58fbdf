package dev.layerscope.compare.stats;

import dev.layerscope.api.RecipeError;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;

/** What the recipe does to one layer when everything before it is float. */
public final class RecipeStatistics {
  private final Moments weights = new Moments();
  private final Map<String, Moments> consumers = new HashMap<>();
  private long count;
  private double signal;
  private double rounding;
  private double clipping;
  private double both;

  public void addWeights(Window window, Tensor exact, Tensor withQuantizedWeights) {
    PairStatistics.add(weights, window, exact, withQuantizedWeights);
  }

  public void addRange(Window window, Tensor exact, Encoding encoding) {
    double[] values = window.of(exact);
    double low = encoding.value((double) encoding.min());
    double high = encoding.value((double) encoding.max());
    for (int i = 0; i < window.count(); i++) {
      double value = values[i];
      double inside = value < low ? low : value > high ? high : value;
      double rounded = encoding.value(encoding.code(value));
      signal += value * value;
      rounding += (rounded - inside) * (rounded - inside);
      clipping += (value - inside) * (value - inside);
      both += (value - rounded) * (value - rounded);
    }
    count += window.count();
  }

  /** Adds what rounding this layer alone does to a consumer's result. */
  public void addHop(String consumer, Moments effect) {
    consumers.computeIfAbsent(consumer, _ -> new Moments()).merge(effect);
  }

  public void merge(RecipeStatistics other) {
    weights.merge(other.weights);
    other.consumers.forEach(this::addHop);
    count += other.count;
    signal += other.signal;
    rounding += other.rounding;
    clipping += other.clipping;
    both += other.both;
  }

  /** A layer that only moves another's codes has no hop of its own. */
  public RecipeError error(boolean ownsEncoding) {
    OptionalDouble oneHop =
        ownsEncoding
            ? DoubleStream.concat(
                    decibels(both).stream(), consumers.values().stream().mapToDouble(Moments::sqnr))
                .min()
            : OptionalDouble.empty();
    return new RecipeError(weights.sqnrIfAny(), decibels(rounding), decibels(clipping), oneHop);
  }

  private OptionalDouble decibels(double noise) {
    return count == 0 ? OptionalDouble.empty() : OptionalDouble.of(Moments.decibels(signal, noise));
  }
}
