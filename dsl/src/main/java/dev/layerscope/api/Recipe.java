package dev.layerscope.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How to quantize a model, and which nodes to leave on the CPU. Defaults are ExecuTorch's. Each
 * method gives a new recipe, and every recipe prints as the expression that makes it.
 */
public final class Recipe {
  /** 8-bit activations and 8-bit weights. */
  public static final Recipe A8W8 = new Draft("8a8w").recipe();

  /** 16-bit activations and 8-bit weights. */
  public static final Recipe A16W8 = new Draft("16a8w").recipe();

  /** 16-bit activations and 16-bit weights. */
  public static final Recipe A16W16 = new Draft("16a16w").recipe();

  /** No quantization: the NPU computes in half precision. */
  public static final Recipe FP16 = new Draft("fp16").recipe();

  private final RecipeOptions options;

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  private Recipe(RecipeOptions options) {
    this.options = options;
  }

  /** This recipe's options with the bits of {@code other}. */
  public Recipe withPrecision(Recipe other) {
    other.requireQuantized("withPrecision");
    return quantizing("withPrecision", draft -> draft.precision = other.precision());
  }

  /** Gives each row of a linear's weights a scale of its own. */
  public Recipe perChannelLinear() {
    return quantizing("perChannelLinear", draft -> draft.perChannelLinear = Optional.of(true));
  }

  /** Whether each filter of a convolution has a scale of its own, as it does by default. */
  public Recipe perChannelConv(boolean perChannel) {
    return quantizing("perChannelConv", draft -> draft.perChannelConv = Optional.of(perChannel));
  }

  /** Chooses how calibration finds ranges. */
  public Recipe observer(Observer observer) {
    return quantizing("observer", draft -> draft.observer = Optional.of(observer));
  }

  /**
   * Widens the ranges of 16-bit activations, for values that calibration did not see. A factor of 2
   * costs one bit of the sixteen.
   */
  public Recipe headroom(double factor) {
    if (!Double.isFinite(factor) || factor < 1) {
      throw new LayerscopeException(
          "A headroom of " + factor + " widens no range. Give a factor of 1 or more, such as 2.");
    }
    return quantizing("headroom", draft -> draft.headroom = OptionalDouble.of(factor));
  }

  /** Cuts the constants that mask a softmax's input, such as minus infinity, to {@code -limit}. */
  public Recipe limitMasks(double limit) {
    if (!Double.isFinite(limit) || limit <= 0) {
      throw new LayerscopeException(
          "Cannot limit masks to " + limit + ". Give a positive magnitude, such as 64.");
    }
    return quantizing("limitMasks", draft -> draft.maskLimit = OptionalDouble.of(limit));
  }

  /** Widens the scale of each channel of weights whose bias would not fit into 32 bits. */
  public Recipe fitBiases() {
    return quantizing("fitBiases", draft -> draft.fitBiases = true);
  }

  /** Types 16-bit codes as uint16, not int32, as LPAI's boundary with the CPU needs. */
  public Recipe unsignedCodes() {
    return quantizing("unsignedCodes", draft -> draft.unsignedCodes = true);
  }

  /**
   * Another recipe for these modules and all inside them. In a path, {@code *} stands for one name.
   * The observer and the granularity carry over unless {@code recipe} sets them.
   */
  public Recipe modules(Recipe recipe, String... paths) {
    return parts("modules", true, recipe, paths);
  }

  /** As {@link #modules}, for single operators, named as in a report's "aten node" column. */
  public Recipe atenNodes(Recipe recipe, String... names) {
    return parts("atenNodes", false, recipe, names);
  }

  /** Hides operators from the quantizer. They are named as in a report's "aten node" column. */
  public Recipe unquantized(String... names) {
    return quantizing("unquantized", draft -> draft.unquantized.addAll(List.of(names)));
  }

  /** This recipe with more nodes on the CPU, named as in a report's "node" column. */
  public Recipe onCpu(String... nodes) {
    var draft = new Draft(options);
    draft.cpuNodes.addAll(List.of(nodes));
    return draft.recipe();
  }

  /** ExecuTorch's name for the precision, such as {@code 16a8w}. */
  public String precision() {
    return options.precision();
  }

  /** Whether tensors become integer codes. */
  public boolean isQuantized() {
    return !precision().equals(FP16.precision());
  }

  /** Everything that the recipe sets, as plain data. */
  @JsonValue
  public RecipeOptions options() {
    return options;
  }

  private Recipe parts(String method, boolean isModule, Recipe recipe, String... names) {
    var local = new Draft(recipe.precision());
    local.takeLocalOptions(recipe.options);
    if (!recipe.isQuantized() || !local.recipe().equals(recipe)) {
      throw new LayerscopeException(
          "%s cannot take %s. A part has integer bits, an observer and a granularity; set the rest on the whole recipe."
              .formatted(method, recipe));
    }
    return quantizing(
        method,
        draft -> {
          for (String name : names) {
            draft.parts.removeIf(part -> part.isModule() == isModule && part.name().equals(name));
            draft.parts.add(new RecipeOptions.Part(isModule, name, recipe.options));
          }
        });
  }

  private Recipe quantizing(String method, Consumer<Draft> change) {
    requireQuantized(method);
    var draft = new Draft(options);
    change.accept(draft);
    return draft.recipe();
  }

  private void requireQuantized(String method) {
    if (!isQuantized()) {
      throw new LayerscopeException(
          "FP16 quantizes nothing, so " + method + " does not apply. Start from A8W8 or A16W8.");
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Recipe that && options.equals(that.options);
  }

  @Override
  public int hashCode() {
    return options.hashCode();
  }

  @Override
  public String toString() {
    return RecipeText.of(options);
  }

  /** Options that are being changed. */
  private static final class Draft {
    String precision;
    Optional<Boolean> perChannelLinear = Optional.empty();
    Optional<Boolean> perChannelConv = Optional.empty();
    Optional<Observer> observer = Optional.empty();
    OptionalDouble headroom = OptionalDouble.empty();
    OptionalDouble maskLimit = OptionalDouble.empty();
    boolean fitBiases;
    boolean unsignedCodes;
    final List<RecipeOptions.Part> parts = new ArrayList<>();
    final List<String> unquantized = new ArrayList<>();
    final List<String> cpuNodes = new ArrayList<>();

    Draft(String precision) {
      this.precision = precision;
    }

    Draft(RecipeOptions from) {
      this(from.precision());
      takeLocalOptions(from);
      headroom = from.headroom();
      maskLimit = from.maskLimit();
      fitBiases = from.fitBiases();
      unsignedCodes = from.unsignedCodes();
      parts.addAll(from.parts());
      unquantized.addAll(from.unquantized());
      cpuNodes.addAll(from.cpuNodes());
    }

    void takeLocalOptions(RecipeOptions from) {
      perChannelLinear = from.perChannelLinear();
      perChannelConv = from.perChannelConv();
      observer = from.observer();
    }

    Recipe recipe() {
      return new Recipe(
          new RecipeOptions(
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
              cpuNodes));
    }
  }
}
