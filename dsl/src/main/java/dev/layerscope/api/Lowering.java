package dev.layerscope.api;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One option of a lowering, for {@code lower(target, options...)}. It prints as the call that makes
 * it.
 */
public final class Lowering {
  private final String kind;
  private final List<Object> arguments;

  @JsonCreator
  private Lowering(
      @JsonProperty("kind") String kind, @JsonProperty("arguments") List<Object> arguments) {
    this.kind = requireNonNull(kind);
    this.arguments = List.copyOf(arguments);
  }

  private static Lowering of(String kind, Object... arguments) {
    return new Lowering(kind, List.of(arguments));
  }

  /** Cuts the delegated operators, in their order, into this many partitions of about one size. */
  public static Lowering split(int parts) {
    if (parts < 1) {
      throw new LayerscopeException(
          "Cannot split a graph into " + parts + " parts. Give 1 or more.");
    }
    return of("split", parts);
  }

  /** Runs each linear as a convolution. */
  public static Lowering linearAsConv() {
    return of("linearAsConv");
  }

  /** The program takes and returns codes, where the model has floats. */
  public static Lowering integerIo() {
    return of("integerIo");
  }

  /**
   * Switches on one of ExecuTorch's passes, by its class's name; or adds one of yours, as {@code
   * file.py:Class}.
   */
  public static Lowering pass(String name) {
    return of("pass", name.contains(":") ? Expressions.python(name) : name);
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
    return of("pass", pass(name).arguments.getFirst(), setting, value);
  }

  /** Switches off one of ExecuTorch's passes. */
  public static Lowering withoutPass(String name) {
    return of("withoutPass", name);
  }

  /** Leaves compiling to the device, at each load. Such a program cannot dump, and is tapped. */
  public static Lowering onlinePrepare() {
    return of("onlinePrepare");
  }

  /** Puts inputs and outputs into memory that the CPU shares with the NPU. */
  public static Lowering sharedBuffers() {
    return of("sharedBuffers");
  }

  /** HTP's mode on a device. */
  public static Lowering performance(Performance mode) {
    return of("performance", mode.name());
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
          "'"
              + operator
              + "' is not an operator's name. Give namespace.name.overload, such as my_ops.mul3.default.");
    }
    return of("opPackage", folder, operator, type);
  }

  /** The name of the call that made this option. */
  @JsonProperty
  public String kind() {
    return kind;
  }

  /** The arguments of that call. A constant is its name. */
  @JsonProperty
  public List<Object> arguments() {
    return arguments;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Lowering that
        && kind.equals(that.kind)
        && arguments.equals(that.arguments);
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, arguments);
  }

  @Override
  public String toString() {
    return kind.equals("performance")
        ? "performance(Performance." + arguments.getFirst() + ")"
        : Expressions.call(kind, arguments.toArray());
  }
}
