package dev.layerscope.view.chart;

import dev.layerscope.api.Layer;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** Figures along the layers. NaN stands for none. */
public record Series(String name, List<Double> values) {
  public static Series of(String name, List<Layer> layers, ToDoubleFunction<Layer> value) {
    return new Series(name, layers.stream().map(value::applyAsDouble).toList());
  }

  public DoubleStream finite() {
    return values.stream().mapToDouble(Double::doubleValue).filter(Double::isFinite);
  }
}
