package dev.layerscope.api;

import dev.layerscope.tensor.Tensor;
import java.util.function.ToDoubleBiFunction;

/** A choice for a comparison: its reference, its goal, or a further metric. */
public sealed interface CompareOption permits CompareOption.Reference, CompareOption.Metric, Goal {
  /** Compares with {@code FLOAT}, the default, or {@code WEIGHTS}. */
  record Reference(Side side) implements CompareOption {
    public Reference {
      if (side != Side.FLOAT && side != Side.WEIGHTS) {
        throw new LayerscopeException("The reference is FLOAT or WEIGHTS, not " + side + ".");
      }
    }
  }

  /** A function of a reference tensor and an actual one. Its mean over the samples is reported. */
  record Metric(String name, ToDoubleBiFunction<Tensor, Tensor> function) implements CompareOption {
    public Metric {
      if (name.isBlank()) {
        throw new LayerscopeException("A metric needs a name for its columns; this one is blank.");
      }
    }
  }
}
