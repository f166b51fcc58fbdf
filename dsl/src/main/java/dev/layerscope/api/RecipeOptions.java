package dev.layerscope.api;

import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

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
    List<String> cpuNodes) {
  /** A module's path or else an ATen node's name, with its recipe. */
  public record Part(boolean isModule, String name, RecipeOptions options) {}

  public RecipeOptions {
    parts = List.copyOf(parts);
    unquantized = unquantized.stream().distinct().sorted().toList();
    cpuNodes = cpuNodes.stream().distinct().sorted().toList();
  }
}
