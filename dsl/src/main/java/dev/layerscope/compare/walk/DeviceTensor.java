package dev.layerscope.compare.walk;

import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A dumped tensor, and what it holds.
 *
 * @param key its partition, or -1 for the CPU, and its name
 * @param meaning the value that it holds, and in what form
 * @param raw its bytes, in the device's layout
 */
public record DeviceTensor(DumpLayout.Key key, DumpLayout.Meaning meaning, StoredTensor raw) {
  /** Whether its shape is that of {@code value}, once its axes are in PyTorch's order. */
  boolean fits(Value value) {
    List<Long> shape = value.type().shape();
    return isPermuted(value)
        ? raw.type().shape().equals(meaning.axes().stream().map(shape::get).toList())
        : raw.type().size() == value.type().size();
  }

  /** A tensor of another rank than its node's layout, or one that QNN reshaped, keeps its order. */
  private boolean isPermuted(Value value) {
    return meaning.axes().size() == value.type().rank() && raw.type().rank() == value.type().rank();
  }

  /** Whether it holds codes that stand for floats. */
  public boolean holdsCodes(Value value) {
    return meaning.encoding() != null && value.isFloat() && !raw.type().dtype().isFloat();
  }

  /** Its values, in PyTorch's type and order. */
  public Handle decode(Operators operators, Value value) {
    return operators.torch().scoped(() -> List.of(decoding(operators, value))).getFirst();
  }

  private Handle decoding(Operators operators, Value value) {
    Torch torch = operators.torch();
    Handle values = torch.load(raw);
    Encoding encoding = meaning.encoding();
    if (encoding != null && holdsCodes(value)) {
      Handle centred =
          torch.apply(
              "aten.sub_.Scalar", operators.cast(values, DType.FLOAT32), encoding.zeroPoint());
      values = torch.apply("aten.mul_.Scalar", centred, encoding.scale());
    }
    if (isPermuted(value)) {
      List<Integer> inverse =
          IntStream.range(0, value.type().rank()).mapToObj(meaning.axes()::indexOf).toList();
      values = torch.apply("aten.permute_copy.default", values, inverse);
    }
    return operators.cast(
        torch.apply("aten.reshape.default", values, value.type().shape()), value.type().dtype());
  }
}
