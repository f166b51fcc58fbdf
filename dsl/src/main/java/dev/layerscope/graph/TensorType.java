package dev.layerscope.graph;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** The element type and shape of a tensor. */
public record TensorType(DType dtype, List<Long> shape) {
  /** Reads {@code {"dtype": "float32", "shape": [...]}}. */
  public static TensorType fromJson(JsonNode json) {
    String name = json.path("dtype").asString();
    for (DType dtype : DType.values()) {
      if (dtype.toString().equals(name)) {
        return new TensorType(dtype, Json.list(json.path("shape"), JsonNode::asLong));
      }
    }
    throw new LayerscopeException(
        "The model has a tensor of type %s, which QNN cannot run. Use real numbers."
            .formatted(name));
  }

  /** How many values a shape, or a part of one, holds. */
  public static long sizeOf(List<Long> shape) {
    return shape.stream().reduce(1L, Math::multiplyExact);
  }

  /** Maps a position in a permuted tensor to that in the original, which has {@code shape}. */
  public static long source(List<Long> shape, List<Integer> order, long position) {
    long rest = position;
    long source = 0;
    for (int axis : order.reversed()) {
      source += rest % shape.get(axis) * sizeOf(shape.subList(axis + 1, shape.size()));
      rest /= shape.get(axis);
    }
    return source;
  }

  public long size() {
    return sizeOf(shape);
  }

  public long bytes() {
    return size() * dtype.bytes();
  }

  /** The type with its axes in another order. No axes stand for the same order. */
  public TensorType inOrder(List<Integer> axes) {
    return axes.isEmpty() ? this : new TensorType(dtype, axes.stream().map(shape::get).toList());
  }

  public int rank() {
    return shape.size();
  }

  @Override
  public String toString() {
    return dtype.toString() + shape;
  }
}
