package dev.layerscope.api;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How to quantize a model, and which nodes to leave on the CPU. Defaults are ExecuTorch's. */
public final class Recipe {
  /** 8-bit activations and 8-bit weights. */
  public static final Recipe A8W8 = new Recipe("A8W8", "8a8w", List.of());

  /** 16-bit activations and 8-bit weights. */
  public static final Recipe A16W8 = new Recipe("A16W8", "16a8w", List.of());

  /** No quantization: the NPU computes in half precision. */
  public static final Recipe FP16 = new Recipe("FP16", "fp16", List.of());

  private final String constant;
  private final String precision;
  private final List<String> cpuNodes;

  private Recipe(String constant, String precision, List<String> cpuNodes) {
    this.constant = constant;
    this.precision = precision;
    this.cpuNodes = cpuNodes;
  }

  /** This recipe with more nodes on the CPU, named as in a report's "node" column. */
  public Recipe onCpu(String... nodes) {
    Stream<String> all = Stream.concat(cpuNodes.stream(), Stream.of(nodes));
    return new Recipe(constant, precision, all.distinct().sorted().toList());
  }

  /** ExecuTorch's name for the precision, such as {@code 16a8w}. */
  public String precision() {
    return precision;
  }

  /** The nodes that are left on the CPU. */
  public List<String> cpuNodes() {
    return cpuNodes;
  }

  /** Whether tensors become integer codes. */
  public boolean isQuantized() {
    return !precision.equals(FP16.precision);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Recipe that
        && precision.equals(that.precision)
        && cpuNodes.equals(that.cpuNodes);
  }

  @Override
  public int hashCode() {
    return Objects.hash(precision, cpuNodes);
  }

  @Override
  public String toString() {
    return cpuNodes.isEmpty()
        ? constant
        : cpuNodes.stream().collect(joining("\", \"", constant + ".onCpu(\"", "\")"));
  }
}
