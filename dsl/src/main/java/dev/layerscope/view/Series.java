package dev.layerscope.view;

import dev.layerscope.api.Layer;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** Figures along the layers, to be drawn as a line or as dots. NaN stands for none. */
record Series(String name, List<Double> values, boolean line, String colour) {
  static Series of(
      String name, List<Layer> layers, boolean line, String colour, ToDoubleFunction<Layer> value) {
    return new Series(name, layers.stream().map(value::applyAsDouble).toList(), line, colour);
  }

  DoubleStream finite() {
    return values.stream().mapToDouble(Double::doubleValue).filter(Double::isFinite);
  }
}
