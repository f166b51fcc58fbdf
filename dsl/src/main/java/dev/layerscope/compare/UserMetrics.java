package dev.layerscope.compare;

import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Sides;
import dev.layerscope.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.Optional;
import java.util.function.ObjDoubleConsumer;

/** Calls users' metrics on each pair of sides. */
final class UserMetrics {
  private UserMetrics() {}

  /** Gives {@code sink} each column's name and value. Errors call the layer {@code what}. */
  static void measure(Settings settings, Sides sides, String what, ObjDoubleConsumer<String> sink) {
    if (settings.metrics().isEmpty()) {
      return;
    }
    // Copies, since a lambda may keep a tensor whose file is about to be reused.
    var tensors = new LinkedHashMap<Side, Tensor>();
    Optional.ofNullable(sides.reference())
        .ifPresent(tensor -> tensors.put(settings.reference(), tensor.copy()));
    Optional.ofNullable(sides.quantized())
        .ifPresent(tensor -> tensors.put(Side.QUANTIZED, tensor.copy()));
    Optional.ofNullable(sides.device())
        .ifPresent(tensor -> tensors.put(Side.DEVICE, tensor.copy()));
    for (CompareOption.Metric metric : settings.metrics()) {
      tensors.forEach(
          (from, reference) ->
              tensors.forEach(
                  (to, actual) -> {
                    if (from.compareTo(to) < 0) {
                      sink.accept(
                          from.letter() + "-" + to.letter() + " " + metric.name(),
                          call(metric, reference, actual, what));
                    }
                  }));
    }
  }

  private static double call(
      CompareOption.Metric metric, Tensor reference, Tensor actual, String what) {
    try {
      return metric.function().applyAsDouble(reference, actual);
    } catch (RuntimeException e) {
      throw new LayerscopeException(
          "The metric '%s' failed on %s, of shape %s: %s"
              .formatted(metric.name(), what, actual.shape(), e),
          e);
    }
  }
}
