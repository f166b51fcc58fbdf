package dev.layerscope.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.layerscope.options.Expressions;
import dev.layerscope.options.LoweringKind;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One option of a lowering, for {@code lower(target, options...)}. It prints as the call that makes
 * it.
 */
public final class Lowering {
  private final LoweringKind kind;
  private final List<Object> arguments;

  @JsonCreator
  private Lowering(
      @JsonProperty("kind") String kind, @JsonProperty("arguments") List<Object> arguments) {
    this.kind = LoweringKind.of(kind);
    this.arguments = List.copyOf(arguments);
  }

  private static Lowering of(LoweringKind kind, Object... arguments) {
    return new Lowering(kind.method(), List.of(arguments));
  }

  /** Cuts the delegated operators, in their order, into this many partitions of about one size. */
  public static Lowering split(int parts) {
    if (parts < 1) {
      throw new LayerscopeException(
          "Cannot split a graph into " + parts + " parts. Give 1 or more.");
    }
    return of(LoweringKind.SPLIT, parts);
  }

  /** Runs each linear as a convolution. */
  public static Lowering linearAsConv() {
    return of(LoweringKind.LINEAR_AS_CONV);
  }

  /** The program takes and returns codes, where the model has floats. */
  public static Lowering integerIo() {
    return of(LoweringKind.INTEGER_IO);
  }

  /**
   * Switches on one of ExecuTorch's passes, by its class's name; or adds one of yours, as {@code
   * file.py:Class}.
   */
  public static Lowering pass(String name) {
    return of(LoweringKind.PASS, name.contains(":") ? Recipe.requirePythonName(name) : name);
  }

  /**
   * As {@link #pass(String)}, with an argument for its constructor: a string, a number or a
   * boolean. Several such options add up.
   */
  public static Lowering pass(String name, String setting, Object value) {
    if (!(value instanceof String
        || value instanceof Boolean
        || value instanceof Integer
        || (value instanceof Double number && Double.isFinite(number)))) {
      throw new LayerscopeException(
          "Cannot give %s to a pass. Give a String, a boolean, an int or a finite double."
              .formatted(value));
    }
    return of(LoweringKind.PASS, pass(name).arguments.getFirst(), setting, value);
  }

  /** Switches off one of ExecuTorch's passes. */
  public static Lowering withoutPass(String name) {
    return of(LoweringKind.WITHOUT_PASS, name);
  }

  /** Leaves compiling to the device, at each load. Such a program cannot dump, and is tapped. */
  public static Lowering onlinePrepare() {
    return of(LoweringKind.ONLINE_PREPARE);
  }

  /** Puts inputs and outputs into memory that the CPU shares with the NPU. */
  public static Lowering sharedBuffers() {
    return of(LoweringKind.SHARED_BUFFERS);
  }

  /**
   * Holds the weights that several methods have in common only once. The emulator cannot load that.
   */
  public static Lowering sharedWeights() {
    return of(LoweringKind.SHARED_WEIGHTS);
  }

  /** HTP's mode on a device. */
  public static Lowering performance(Performance mode) {
    return of(LoweringKind.PERFORMANCE, mode.name());
  }

  /**
   * A custom operator, from a package that QNN's generator made and that is built for x86 and for
   * the device.
   *
   * @param folder the package's folder, which bears its name and holds {@code build/}
   * @param operator the operator in PyTorch, such as {@code my_ops.mul3.default}
   * @param type the package's name for it
   */
  public static Lowering opPackage(String folder, String operator, String type) {
    if (!operator.matches("\\w+\\.\\w+\\.\\w+")) {
      throw new LayerscopeException(
          "'%s' is not an operator's name. Give namespace.name.overload, such as my_ops.mul3.default."
              .formatted(operator));
    }
    return of(LoweringKind.OP_PACKAGE, folder, operator, type);
  }

  /** The name of the call that made this option. */
  @JsonProperty
  public String kind() {
    return kind.method();
  }

  boolean suits(Backend backend) {
    return switch (kind) {
      case PERFORMANCE, OP_PACKAGE -> backend == Backend.HTP;
      case ONLINE_PREPARE -> backend != Backend.LPAI;
      default -> true;
    };
  }

  boolean replaces(Lowering earlier) {
    return equals(earlier)
        || (kind == earlier.kind
            && (kind == LoweringKind.SPLIT || kind == LoweringKind.PERFORMANCE));
  }

  /** The arguments of that call. A constant is its name. */
  @JsonProperty
  public List<Object> arguments() {
    return arguments;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Lowering that && kind == that.kind && arguments.equals(that.arguments);
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind(), arguments);
  }

  @Override
  public String toString() {
    return kind == LoweringKind.PERFORMANCE
        ? "performance(Performance." + arguments.getFirst() + ")"
        : Expressions.call(kind(), arguments.toArray());
  }
}
