package dev.layerscope.graph;

import dev.layerscope.tensor.Encoding;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * A lowered model as the host sees it.
 *
 * @param graph the edge graph after the backend's passes
 * @param constants what the graph reads but does not compute
 * @param encodings where it rounds
 * @param partitions the partition of each delegated node
 * @param layout how to read its dumps
 */
public record Network(
    Graph graph,
    Map<String, Constant> constants,
    Encodings encodings,
    Map<String, Integer> partitions,
    DumpLayout layout) {
  /** The type of a value or a constant. */
  public TensorType type(String name) {
    Constant constant = constants.get(name);
    return constant == null ? graph.value(name).type() : constant.type();
  }

  /** Whether {@code name} is a constant that has a float value and a quantized one. */
  public boolean isQuantizedConstant(String name) {
    return constants.get(name) instanceof Constant.Derived derived && derived.original() != null;
  }

  /** Whether both nodes are delegated, to the same partition. */
  public boolean together(Node one, Node other) {
    return partition(one).isPresent() && partition(one).equals(partition(other));
  }

  public OptionalInt partition(Node node) {
    Integer partition = partitions.get(node.name());
    return partition == null ? OptionalInt.empty() : OptionalInt.of(partition);
  }

  /** The encoding of a value that is float; integers have none, whatever the quantizer noted. */
  public Optional<Encoding> encoding(Value value) {
    return Optional.ofNullable(value.isFloat() ? encodings.values().get(value.name()) : null);
  }
}
