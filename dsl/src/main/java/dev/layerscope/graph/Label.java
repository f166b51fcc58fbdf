package dev.layerscope.graph;

import com.google.common.math.DoubleMath;
import java.util.Optional;
import java.util.stream.DoubleStream;
import tools.jackson.databind.node.ObjectNode;

/**
 * The right answer for a sample.
 *
 * @param json whether the tensor holds the UTF-8 of a JSON value, such as a text or a detector's
 *     boxes
 */
public record Label(StoredTensor tensor, boolean json) {
  /** As the worker reads it. */
  public ObjectNode toJson() {
    return tensor.toJson().put("json", json);
  }

  /** Its numbers, if it consists of whole ones. */
  public Optional<long[]> classes() {
    if (json) {
      return Optional.empty();
    }
    double[] values = tensor.read().toArray();
    return DoubleStream.of(values).allMatch(DoubleMath::isMathematicalInteger)
        ? Optional.of(DoubleStream.of(values).mapToLong(Math::round).toArray())
        : Optional.empty();
  }
}
