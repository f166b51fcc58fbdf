package dev.layerscope.compare;

import dev.layerscope.graph.Grid;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.toolchain.Torch;

/** What a what-if does to one value or constant, which is float otherwise. */
public sealed interface Change {
  /** Quantizes it. */
  record Round(Encoding encoding) implements Change {
    /** Steps with no end to them, so that nothing is clipped. */
    public static Round toSteps(double step) {
      return new Round(new Encoding(step, 0, -(1 << 30), 1 << 30));
    }
  }

  /** Cuts it to a range. */
  record Clip(double low, double high) implements Change {}

  /** Rounds it to fp16. */
  record Half() implements Change {}

  /** Takes a constant as the program holds it. */
  record Lowered() implements Change {}

  /** Quantizes a constant anew, symmetrically, with the grid's scales along an axis. */
  record Regrid(Grid grid, int axis) implements Change {}

  /** Adds a tensor, such as the error that the device made there. */
  record Add(Torch.Handle error) implements Change {}
}
