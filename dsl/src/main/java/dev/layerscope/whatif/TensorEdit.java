package dev.layerscope.whatif;

import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.ArrayList;
import java.util.Collections;

/** What a what-if does to one value or constant, which is float otherwise. */
public sealed interface TensorEdit {
  /** Quantizes it. */
  record Round(Encoding encoding) implements TensorEdit {
    /** Rounds to multiples of {@code step}, in a range so wide that nothing is clipped. */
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

  /** Puts {@code to} in place of each element that is {@code from}. */
  record Replace(double from, double to) implements TensorEdit {}

  /** Makes two edits in turn. */
  record Both(TensorEdit first, TensorEdit second) implements TensorEdit {}

  /** Adds a tensor, such as the error that the device made there. */
  record Add(Handle error) implements TensorEdit {}

  /** The tensor {@code name} after this edit. {@code floats} is its float value. */
  default Handle apply(Operators operators, String name, Handle floats) {
    Torch torch = operators.torch();
    TensorType type = operators.network().type(name);
    return switch (this) {
      case Round round -> operators.round(floats, round.encoding(), type.dtype());
      case Clip clip -> torch.apply("aten.clamp.default", floats, clip.low(), clip.high());
      case Half _ -> operators.roundToHalf(floats, type.dtype());
      case Lowered _ -> operators.constant(name, true);
      case Add add -> torch.apply("aten.add.Tensor", floats, add.error());
      case Replace(double from, double to) ->
          torch.apply(
              "aten.masked_fill.Scalar", floats, torch.apply("aten.eq.Scalar", floats, from), to);
      case Both(TensorEdit first, TensorEdit second) ->
          second.apply(operators, name, first.apply(operators, name, floats));
      case Regrid(Grid grid, int axis) -> {
        var shape = new ArrayList<>(Collections.nCopies(type.rank(), 1));
        shape.set(axis, -1);
        Handle scales = torch.apply("aten.reshape.default", torch.numbers(grid.scales()), shape);
        // This is PyTorch's own arithmetic, in which the highest code of 32 bits wraps round.
        Handle inverses = torch.apply("aten.reciprocal.default", scales);
        Handle steps =
            torch.apply("aten.round.default", torch.apply("aten.mul.Tensor", floats, inverses));
        Handle clamped = torch.apply("aten.clamp.default", steps, grid.min(), grid.max());
        Handle codes = operators.cast(clamped, DType.INT32);
        yield operators.cast(torch.apply("aten.mul.Tensor", codes, scales), type.dtype());
      }
    };
  }
}
