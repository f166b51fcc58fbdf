package dev.layerscope.whatif;

import dev.layerscope.graph.Grid;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;

/** What a what-if does to one value or constant, which is float otherwise. */
public sealed interface TensorEdit {
  /** Quantizes it. */
  record Round(Encoding encoding) implements TensorEdit {
    /** Steps with no end to them, so that nothing is clipped. */
    public static Round toSteps(double step) {
      return new Round(new Encoding(step, 0, -(1 << 30), 1 << 30));
    }
  }

  /** Cuts it to a range. */
  record Clip(double low, double high) implements TensorEdit {}

  /** Rounds it to fp16. */
  record Half() implements TensorEdit {}

  /** Takes a constant as the program holds it. */
  record Lowered() implements TensorEdit {}

  /** Quantizes a constant anew, symmetrically, with the grid's scales along an axis. */
  record Regrid(Grid grid, int axis) implements TensorEdit {}

  /** Adds a tensor, such as the error that the device made there. */
  record Add(Torch.Handle error) implements TensorEdit {}
}
