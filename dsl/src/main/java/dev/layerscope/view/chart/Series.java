package dev.layerscope.view.chart;

import dev.layerscope.api.Layer;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** A named row of values, such as one for each layer. NaN stands for a missing value. */
public record Series(String name, List<Double> values) {
  public static Series of(String name, List<Layer> layers, ToDoubleFunction<Layer> value) {
    return new Series(name, layers.stream().map(value::applyAsDouble).toList());
  }

  public DoubleStream finite() {
    return values.stream().mapToDouble(Double::doubleValue).filter(Double::isFinite);
  }

  /** The lowest of the values that are not NaN. */
  public static OptionalDouble lowest(List<Double> values) {
    return values.stream().mapToDouble(Double::doubleValue).filter(v -> !Double.isNaN(v)).min();
  }
}
