package dev.layerscope.compare;

import dev.layerscope.api.Side;
import dev.layerscope.graph.StoredTensor;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;

/** What each side returns for one sample. {@code device} is empty on the host. */
public record SampleOutputs(
    List<StoredTensor> reference, List<StoredTensor> quantized, List<StoredTensor> device) {
  public List<StoredTensor> of(Side side) {
    return switch (side) {
      case FLOAT, WEIGHTS -> reference;
      case QUANTIZED -> quantized;
      case DEVICE -> device;
    };
  }

  /** The same tensors in a file that has been moved. */
  public SampleOutputs in(Path file) {
    UnaryOperator<List<StoredTensor>> moved =
        side -> side.stream().map(one -> new StoredTensor(file, one.offset(), one.type())).toList();
    return new SampleOutputs(moved.apply(reference), moved.apply(quantized), moved.apply(device));
  }
}
