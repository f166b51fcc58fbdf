package dev.layerscope.api;

import dev.layerscope.tensor.Tensor;
import java.util.List;

/** Something that {@code run.verify(...)} checks. */
public sealed interface Expect {
  /**
   * Every value of every output is within {@code atol + rtol * |reference|} of the converted
   * model's, as in ExecuTorch's tests. Booleans must be equal.
   */
  static Close close(double atol, double rtol) {
    return new Close(atol, rtol, Side.QUANTIZED, List.of());
  }

  /** The program has exactly this many partitions for QNN. */
  static Expect partitions(long count) {
    return new Count(Counted.PARTITIONS, count);
  }

  /** One execution has at least this many events in its profile. */
  static Expect profileEvents(long count) {
    return new Count(Counted.PROFILE_EVENTS, count);
  }

  /** One sample's dump has exactly this many tensors, and all are tied to the graph. */
  static Expect dumpedTensors(long count) {
    return new Count(Counted.DUMPED_TENSORS, count);
  }

  /**
   * ExecuTorch's debugger would compare exactly this many layers, and each has a cosine of 0.95 or
   * more.
   */
  static Expect comparedLayers(long count) {
    return new Count(Counted.COMPARED_LAYERS, count);
  }

  /** What can be counted. */
  enum Counted {
    PARTITIONS,
    PROFILE_EVENTS,
    DUMPED_TENSORS,
    COMPARED_LAYERS
  }

  /** An expected count. */
  record Count(Counted what, long count) implements Expect {
    public Count {
      if (count < 0) {
        throw new LayerscopeException("Cannot expect a count of " + count + ". Give 0 or more.");
      }
    }
  }

  /**
   * Tolerances, and their reference: the given outputs of each sample or, if there are none, a
   * side.
   */
  record Close(double atol, double rtol, Side side, List<List<Tensor>> outputs) implements Expect {
    public Close {
      if (!(atol >= 0 && rtol >= 0 && Double.isFinite(atol + rtol))) {
        throw new LayerscopeException(
            "Cannot verify with atol %s and rtol %s. Give finite numbers, 0 or more."
                .formatted(atol, rtol));
      }
      if (side == Side.DEVICE) {
        throw new LayerscopeException(
            "The device cannot be its own reference. Give FLOAT, WEIGHTS or QUANTIZED, or another run's outputs().");
      }
      outputs = outputs.stream().map(List::copyOf).toList();
    }

    /** With another side of the host as the reference. */
    public Close to(Side reference) {
      return new Close(atol, rtol, reference, List.of());
    }

    /** With the outputs for each sample as the reference, such as those of another run. */
    public Close to(List<List<Tensor>> reference) {
      if (reference.isEmpty()) {
        throw new LayerscopeException("The reference has no sample. Give the outputs for each.");
      }
      return new Close(atol, rtol, side, reference);
    }
  }
}
