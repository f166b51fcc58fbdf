package dev.layerscope.api;

import com.fasterxml.jackson.annotation.JsonAnyGetter;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.google.common.collect.Maps;
import dev.layerscope.options.RecipeOption;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.TreeMap;

/**
 * A recipe as plain data. What is absent is ExecuTorch's default or, in a part, the whole recipe's.
 *
 * @param precision ExecuTorch's name for it, such as {@code 16a8w}
 * @param perChannelLinear whether each row of a linear's weights has a scale
 * @param perChannelConv whether each filter of a convolution has a scale
 * @param observer how ranges are found
 * @param headroom the factor by which the ranges of 16-bit activations are widened
 * @param maskLimit the magnitude to which masks are cut
 * @param fitBiases whether weights' scales are widened until every bias fits
 * @param unsignedCodes whether 16-bit codes are uint16
 * @param parts other recipes for parts of the model; the last that matches counts
 * @param unquantized ATen nodes that the quantizer leaves alone
 * @param cpuNodes edge nodes that stay on the CPU
 * @param perChannelEmbedding whether each row of an embedding has a scale
 * @param symmetric whether the ranges of activations are symmetric about zero
 * @param blockSize how many input channels of a weight share a scale
 * @param unquantizedOps ATen operators that the quantizer leaves alone
 * @param cpuOps operators of the edge graph that stay on the CPU
 * @param stateOnCpu whether the runtime holds the buffers that the model changes
 * @param annotations Python functions that annotate the graph, as {@code file.py:function}
 * @param quantizer a Python function that makes the quantizer
 * @param training how the model is trained with its roundings
 * @param others every further option that is set, by the name under which it is stored
 */
public record RecipeOptions(
    String precision,
    Optional<Boolean> perChannelLinear,
    Optional<Boolean> perChannelConv,
    Optional<Observer> observer,
    OptionalDouble headroom,
    OptionalDouble maskLimit,
    boolean fitBiases,
    boolean unsignedCodes,
    List<Part> parts,
    List<String> unquantized,
    List<String> cpuNodes,
    Optional<Boolean> perChannelEmbedding,
    Optional<Boolean> symmetric,
    OptionalInt blockSize,
    @JsonSetter(nulls = Nulls.AS_EMPTY) List<String> unquantizedOps,
    @JsonSetter(nulls = Nulls.AS_EMPTY) List<String> cpuOps,
    @JsonSetter(nulls = Nulls.AS_EMPTY) boolean stateOnCpu,
    @JsonSetter(nulls = Nulls.AS_EMPTY) List<String> annotations,
    Optional<String> quantizer,
    Optional<Training> training,
    @JsonAnyGetter @JsonAnySetter Map<String, Object> others) {
  /** A module's path, a module's class, or else an ATen node's name, with its recipe. */
  public record Part(
      boolean isModule,
      String name,
      RecipeOptions options,
      @JsonSetter(nulls = Nulls.AS_EMPTY) boolean isType) {
    /** A part that is not chosen by its class. */
    public Part(boolean isModule, String name, RecipeOptions options) {
      this(isModule, name, options, false);
    }
  }

  /**
   * A Python function, as {@code file.py:function}; or else the steps and the rate of the built-in
   * loop.
   */
  public record Training(Optional<String> function, int steps, double learningRate) {}

  public RecipeOptions {
    parts = List.copyOf(parts);
    unquantized = inOrder(unquantized);
    cpuNodes = inOrder(cpuNodes);
    unquantizedOps = inOrder(unquantizedOps);
    cpuOps = inOrder(cpuOps);
    annotations = List.copyOf(annotations);
    var set = new TreeMap<>(Maps.filterKeys(others, RecipeOption::isKey));
    set.values().removeIf(value -> value == null || value.equals(false) || value.equals(List.of()));
    others = Collections.unmodifiableMap(set);
  }

  /** Options without any {@code others}. */
  public RecipeOptions(
      String precision,
      Optional<Boolean> perChannelLinear,
      Optional<Boolean> perChannelConv,
      Optional<Observer> observer,
      OptionalDouble headroom,
      OptionalDouble maskLimit,
      boolean fitBiases,
      boolean unsignedCodes,
      List<Part> parts,
      List<String> unquantized,
      List<String> cpuNodes,
      Optional<Boolean> perChannelEmbedding,
      Optional<Boolean> symmetric,
      OptionalInt blockSize,
      List<String> unquantizedOps,
      List<String> cpuOps,
      boolean stateOnCpu,
      List<String> annotations,
      Optional<String> quantizer,
      Optional<Training> training) {
    this(
        precision,
        perChannelLinear,
        perChannelConv,
        observer,
        headroom,
        maskLimit,
        fitBiases,
        unsignedCodes,
        parts,
        unquantized,
        cpuNodes,
        perChannelEmbedding,
        symmetric,
        blockSize,
        unquantizedOps,
        cpuOps,
        stateOnCpu,
        annotations,
        quantizer,
        training,
        Map.of());
  }

  /** Options that leave all after {@code cpuNodes} at its default. */
  public RecipeOptions(
      String precision,
      Optional<Boolean> perChannelLinear,
      Optional<Boolean> perChannelConv,
      Optional<Observer> observer,
      OptionalDouble headroom,
      OptionalDouble maskLimit,
      boolean fitBiases,
      boolean unsignedCodes,
      List<Part> parts,
      List<String> unquantized,
      List<String> cpuNodes) {
    this(
        precision,
        perChannelLinear,
        perChannelConv,
        observer,
        headroom,
        maskLimit,
        fitBiases,
        unsignedCodes,
        parts,
        unquantized,
        cpuNodes,
        Optional.empty(),
        Optional.empty(),
        OptionalInt.empty(),
        List.of(),
        List.of(),
        false,
        List.of(),
        Optional.empty(),
        Optional.empty());
  }

  private static List<String> inOrder(List<String> names) {
    return names.stream().distinct().sorted().toList();
  }
}
