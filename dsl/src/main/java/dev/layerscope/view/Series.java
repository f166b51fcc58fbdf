package dev.layerscope.view;

import dev.layerscope.api.Layer;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** Figures along the layers. NaN stands for none. */
record Series(String name, List<Double> values) {
  static Series of(String name, List<Layer> layers, ToDoubleFunction<Layer> value) {
    return new Series(name, layers.stream().map(value::applyAsDouble).toList());
  }

  DoubleStream finite() {
    return values.stream().mapToDouble(Double::doubleValue).filter(Double::isFinite);
  }
}
