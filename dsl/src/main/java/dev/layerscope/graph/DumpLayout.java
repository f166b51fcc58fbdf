package dev.layerscope.graph;

import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What each tensor in a program's dump holds.
 *
 * @param tensors the tensors of the delegated partitions
 * @param reads the tensor that a delegated node really reads, where that is dumped
 * @param partitions the partition that an instruction calls
 * @param cpuNodes the node that an instruction computes
 * @param taps if the program does not dump, the values that it returns after the model's outputs
 */
public record DumpLayout(
    Map<Key, Meaning> tensors,
    Map<Operand, Key> reads,
    Map<Integer, Integer> partitions,
    Map<Integer, String> cpuNodes,
    Optional<List<String>> taps) {
  /** QNN's names repeat from partition to partition. */
  public record Key(int partition, String name) {}

  /** The key of the tensor that QNN logged under a name during an instruction. */
  public Key key(int instruction, String name) {
    return new Key(partitions.getOrDefault(instruction, -1), name);
  }

  /** What that tensor holds, if the graph knows it. */
  public Optional<Meaning> meaning(int instruction, String name) {
    return Optional.ofNullable(tensors.get(key(instruction, name)));
  }

  /** Why QNN has a tensor. */
  public enum Role {
    /** The result of a node of the graph. */
    RESULT,
    /** A result that a program without dumps returns, as floats. */
    TAP,
    /** A result that nothing reads, or a constant. */
    UNUSED,
    /** A value that an added node has quantized on its way in. */
    QUANTIZE,
    /** A value that an added node has dequantized on its way out. */
    DEQUANTIZE,
    /** A value that an added node has moved to another layout. */
    PERMUTE,
    /** A value that an added node has given another encoding or type. */
    CONVERT;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * What a tensor holds.
   *
   * @param value the graph's value
   * @param role why QNN has the tensor
   * @param encoding the grid that it lies on, as codes or as floats
   * @param axes for each of the device's axes, PyTorch's; empty if they are the same
   * @param outputFromEnd which of the delegate call's arguments it also is, from the last, or -1
   */
  public record Meaning(
      String value,
      Role role,
      @Nullable Encoding encoding,
      List<Integer> axes,
      int outputFromEnd) {}
}
