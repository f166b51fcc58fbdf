package dev.layerscope.compare;

import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Sides;
import dev.layerscope.io.Cancellation;
import dev.layerscope.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;
import org.jspecify.annotations.Nullable;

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
    putCopy(tensors, settings.reference(), sides.reference());
    putCopy(tensors, Side.QUANTIZED, sides.quantized());
    putCopy(tensors, Side.DEVICE, sides.device());
    for (CompareOption.Metric metric : settings.metrics()) {
      for (var from : tensors.entrySet()) {
        for (var to : tensors.entrySet()) {
          if (from.getKey().compareTo(to.getKey()) < 0) {
            String column =
                from.getKey().letter() + "-" + to.getKey().letter() + " " + metric.name();
            sink.accept(column, call(metric, from.getValue(), to.getValue(), what));
          }
        }
      }
    }
  }

  private static void putCopy(Map<Side, Tensor> tensors, Side side, @Nullable Tensor tensor) {
    if (tensor != null) {
      tensors.put(side, tensor.copy());
    }
  }

  private static double call(
      CompareOption.Metric metric, Tensor reference, Tensor actual, String what) {
    try {
      return metric.function().applyAsDouble(reference, actual);
    } catch (RuntimeException e) {
      Cancellation.rethrow(e);
      throw new LayerscopeException(
          "The metric '%s' failed on %s, of shape %s: %s"
              .formatted(metric.name(), what, actual.shape(), e),
          e);
    }
  }
}
