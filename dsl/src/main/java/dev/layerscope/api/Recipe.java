package dev.layerscope.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.layerscope.api.RecipeOptions.Part;
import dev.layerscope.api.RecipeOptions.Training;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How to quantize a model, and which nodes to leave on the CPU. Defaults are ExecuTorch's. Each
 * method gives a new recipe, and every recipe prints as the expression that makes it.
 */
public final class Recipe {
  /** 8-bit activations and 8-bit weights. */
  public static final Recipe A8W8 = plain(Precision.A8W8);

  /** 8-bit activations and 4-bit weights. */
  public static final Recipe A8W4 = plain(Precision.A8W4);

  /** 16-bit activations and 8-bit weights. */
  public static final Recipe A16W8 = plain(Precision.A16W8);

  /** 16-bit activations and 4-bit weights, which may have {@link #blocks}. */
  public static final Recipe A16W4 = plain(Precision.A16W4);

  /** 16-bit activations and 2-bit weights. */
  public static final Recipe A16W2 = plain(Precision.A16W2);

  /** 16-bit activations and 16-bit weights. */
  public static final Recipe A16W16 = plain(Precision.A16W16);

  /** No quantization: the NPU computes in half precision. */
  public static final Recipe FP16 = plain(Precision.FP16);

  /** Activations in half precision, and 8-bit weights. */
  public static final Recipe FP16W8 = plain(Precision.FP16W8);

  private final RecipeOptions options;

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  private Recipe(RecipeOptions options) {
    this.options = options;
  }

  private static Recipe plain(Precision precision) {
    return new Recipe(
        new RecipeOptions(
            precision.id(),
            Optional.empty(),
            Optional.empty(),
            Optional.empty(),
            OptionalDouble.empty(),
            OptionalDouble.empty(),
            false,
            false,
            List.of(),
            List.of(),
            List.of()));
  }

  /** This recipe's options with the bits of {@code other}. */
  public Recipe withPrecision(Recipe other) {
    other.requireQuantized("withPrecision");
    requireQuantized("withPrecision");
    RecipeValues changed =
        values().with(other.values().precision()).only(option -> option != RecipeOption.BLOCKS);
    OptionalInt blockSize = other.options.blockSize();
    return of(blockSize.isEmpty() ? changed : changed.with(RecipeOption.BLOCKS, blockSize));
  }

  /**
   * Gives each {@code size} input channels of a linear's or a 2-D convolution's weights a scale. It
   * needs {@link #A16W4}.
   */
  public Recipe blocks(int size) {
    if (size < 1 || !Precision.of(precision()).allowsBlocks()) {
      throw new LayerscopeException(
          "%s cannot have blocks of %s. ExecuTorch has them for A16W4 alone, as in A16W4.blocks(32)."
              .formatted(this, size));
    }
    return of(values().with(Precision.A16W4_BLOCKS).with(RecipeOption.BLOCKS, size));
  }

  /** Gives each row of an embedding a scale of its own. */
  public Recipe perChannelEmbedding() {
    return with(RecipeOption.PER_CHANNEL_EMBEDDING, true);
  }

  /** Makes the range of each activation symmetric about zero. */
  public Recipe symmetric() {
    return with(RecipeOption.SYMMETRIC, true);
  }

  /** Gives each row of a linear's weights a scale of its own. */
  public Recipe perChannelLinear() {
    return with(RecipeOption.PER_CHANNEL_LINEAR, true);
  }

  /** Whether each filter of a convolution has a scale of its own, as it does by default. */
  public Recipe perChannelConv(boolean perChannel) {
    return with(RecipeOption.PER_CHANNEL_CONV, perChannel);
  }

  /** Chooses how calibration finds ranges. */
  public Recipe observer(Observer observer) {
    return with(RecipeOption.OBSERVER, observer.name());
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
    return with(RecipeOption.HEADROOM, factor);
  }

  /** Cuts the constants that mask a softmax's input, such as minus infinity, to {@code -limit}. */
  public Recipe limitMasks(double limit) {
    if (!Double.isFinite(limit) || limit <= 0) {
      throw new LayerscopeException(
          "Cannot limit masks to " + limit + ". Give a positive magnitude, such as 64.");
    }
    return with(RecipeOption.LIMIT_MASKS, limit);
  }

  /**
   * Makes every bias fit into 32 bits, by widening its scale or those of its layer's weights. A
   * layer that is called several times gets a bias for each call. Weights that are all but zero get
   * a scale that HTP can compute with.
   */
  public Recipe fitBiases() {
    return with(RecipeOption.FIT_BIASES, true);
  }

  /**
   * Rescales channels between layers, and from norms into their readers, so that one scale suits
   * them all. In float, the outputs stay the same.
   */
  public Recipe equalize() {
    return with(RecipeOption.EQUALIZE, true);
  }

  /**
   * Gives each activation the range that is expected to cost the outputs least, in place of the one
   * that the observer found.
   */
  public Recipe tuneRanges() {
    return with(RecipeOption.TUNE_RANGES, true);
  }

  /** Rounds the weights of convolutions and linears so that their errors cancel (GPTQ). */
  public Recipe tuneWeights() {
    return with(RecipeOption.TUNE_WEIGHTS, true);
  }

  /** Takes the mean error of each convolution and linear out of its bias. */
  public Recipe correctBiases() {
    return with(RecipeOption.CORRECT_BIASES, true);
  }

  /** Types 16-bit codes as uint16, not int32, as LPAI's boundary with the CPU needs. */
  public Recipe unsignedCodes() {
    return with(RecipeOption.UNSIGNED_CODES, true);
  }

  /**
   * Another recipe for these modules and all inside them. In a path, {@code *} stands for one name.
   * The observer and the granularity carry over unless {@code recipe} sets them.
   */
  public Recipe modules(Recipe recipe, String... paths) {
    return parts("modules", recipe, paths, name -> new Part(true, name, recipe.options));
  }

  /** As {@link #modules}, for every module of these classes, such as {@code Linear}. */
  public Recipe moduleTypes(Recipe recipe, String... classes) {
    return parts(
        "moduleTypes", recipe, classes, name -> new Part(true, name, recipe.options, true));
  }

  /** As {@link #modules}, for single operators, named as in a report's "aten node" column. */
  public Recipe atenNodes(Recipe recipe, String... names) {
    return parts("atenNodes", recipe, names, name -> new Part(false, name, recipe.options));
  }

  /** Hides operators from the quantizer. They are named as in a report's "aten node" column. */
  public Recipe unquantized(String... names) {
    return with(RecipeOption.UNQUANTIZED, List.of(names));
  }

  /**
   * Hides every node of these ATen operators, such as {@code softmax} or {@code conv2d}, from the
   * quantizer.
   */
  public Recipe unquantizedOps(String... ops) {
    return with(RecipeOption.UNQUANTIZED_OPS, List.of(ops));
  }

  /** Calls {@code file.py:function} with the graph module, after ExecuTorch has annotated it. */
  public Recipe annotatedBy(String function) {
    return with(RecipeOption.ANNOTATED_BY, requirePythonName(function));
  }

  /** Uses what {@code file.py:function} returns when it is given this recipe's quantizer. */
  public Recipe quantizer(String function) {
    return with(RecipeOption.QUANTIZER, requirePythonName(function));
  }

  /**
   * Trains the model with its roundings to give what the float model gives, by SGD on the
   * calibration samples.
   */
  public Recipe trained(int steps, double learningRate) {
    if (steps < 1 || !Double.isFinite(learningRate) || learningRate <= 0) {
      throw new LayerscopeException(
          "Cannot train for %s steps at a rate of %s. Give positive numbers, as in trained(100, 0.01)."
              .formatted(steps, learningRate));
    }
    return with(RecipeOption.TRAINING, new Training(Optional.empty(), steps, learningRate));
  }

  /**
   * Trains the model with its roundings by {@code file.py:function}, which takes {@code (model,
   * samples)} and yields its losses.
   */
  public Recipe trainedBy(String function) {
    var training = new Training(Optional.of(requirePythonName(function)), 0, 0);
    requireQuantized("trainedBy");
    return with(RecipeOption.TRAINING, training);
  }

  /**
   * This recipe with more nodes on the CPU, named as in a report's "node" column. It holds for
   * every step.
   */
  public Recipe onCpu(String... nodes) {
    List<String> names = Stream.of(nodes).map(name -> name.replaceFirst("@\\d+$", "")).toList();
    return with(RecipeOption.ON_CPU, names);
  }

  /**
   * This recipe with every node of these operators on the CPU, named as in a report's "op" column.
   */
  public Recipe opsOnCpu(String... ops) {
    return with(RecipeOption.OPS_ON_CPU, List.of(ops));
  }

  /**
   * Lets the runtime, and not QNN, hold the buffers that the model changes. They then start at
   * their values, and methods share them.
   */
  public Recipe stateOnCpu() {
    return with(RecipeOption.STATE_ON_CPU, true);
  }

  /**
   * Turns a transformer's residual stream, which spreads its massive values over all channels. The
   * float model's outputs stay the same.
   */
  public Recipe rotate() {
    return with(RecipeOption.ROTATE, true);
  }

  /** Computes ahead all that depends on no input, such as a causal mask, and stores it. */
  public Recipe foldConstants() {
    return with(RecipeOption.FOLD_CONSTANTS, true);
  }

  /**
   * Replaces these ATen operators by simpler ones with the same results. Among them are {@code
   * lstm}, {@code gru}, {@code pad} and {@code group_norm}; docs/lpai.md lists more.
   */
  public Recipe rewriteOps(String... ops) {
    return with(RecipeOption.REWRITE_OPS, List.of(ops));
  }

  /** ExecuTorch's name for the precision, such as {@code 16a8w}. */
  public String precision() {
    return options.precision();
  }

  /** Whether tensors become integer codes. */
  public boolean isQuantized() {
    return !precision().equals(Precision.FP16.id());
  }

  /** Everything that the recipe sets, as plain data. */
  @JsonValue
  public RecipeOptions options() {
    return options;
  }

  private Recipe parts(String method, Recipe recipe, String[] names, Function<String, Part> named) {
    if (!recipe.isQuantized()
        || recipe.values().values().keySet().stream()
            .anyMatch(option -> option.scope() != RecipeOption.Scope.PART)) {
      throw new LayerscopeException(
          "%s cannot take %s. A part has integer bits, an observer and a granularity; set the rest on the whole recipe."
              .formatted(method, recipe));
    }
    requireQuantized(method);
    return with(RecipeOption.PARTS, Stream.of(names).map(named).toList());
  }

  private Recipe with(RecipeOption option, Object value) {
    if (option.scope().needsQuantization()) {
      requireQuantized(option.method());
    }
    return of(values().with(option, value));
  }

  private RecipeValues values() {
    return RecipeValues.of(options);
  }

  private static Recipe of(RecipeValues values) {
    return new Recipe(values.as(RecipeOptions.class));
  }

  /** Requires the form {@code file.py:name}. */
  static String requirePythonName(String reference) {
    if (!reference.matches("(?is).+\\.py:[^:/]+")) {
      throw new LayerscopeException(
          "'" + reference + "' names nothing in a Python file. Give file.py:name.");
    }
    return reference;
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
    return values().toString();
  }
}
