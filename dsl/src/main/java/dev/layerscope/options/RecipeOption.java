package dev.layerscope.options;

import com.google.common.collect.Sets;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The definition of every option of a recipe. Printing, merging, cache keys, the worker's request
 * and the limits of a forecast all follow from it. Options are printed in this order, and the
 * worker and its scripts apply them in this order.
 */
public enum RecipeOption {
  BLOCKS("blockSize", "blocks", Syntax.VALUE, Scope.PART, Foreseeable.NEVER),
  REWRITE_OPS("rewrittenOps", "rewriteOps", Syntax.NAMES, Scope.GRAPH, Foreseeable.IF_UNCHANGED),
  FOLD_CONSTANTS("foldConstants", Syntax.FLAG, Scope.GRAPH, Foreseeable.IF_UNCHANGED),
  ROTATE("rotate", Syntax.FLAG, Scope.GRAPH, Foreseeable.IF_UNCHANGED),
  PER_CHANNEL_LINEAR("perChannelLinear", Syntax.FLAG, Scope.PART, Foreseeable.ALWAYS),
  PER_CHANNEL_CONV("perChannelConv", Syntax.VALUE, Scope.PART, Foreseeable.ALWAYS),
  PER_CHANNEL_EMBEDDING("perChannelEmbedding", Syntax.FLAG, Scope.PART, Foreseeable.NEVER),
  SYMMETRIC("symmetric", Syntax.FLAG, Scope.PART, Foreseeable.NEVER),
  OBSERVER("observer", Syntax.CONSTANT, Scope.PART, Foreseeable.ALWAYS),
  EQUALIZE("equalize", Syntax.FLAG, Scope.QUANTIZER, Foreseeable.NEVER),
  TUNE_RANGES("tuneRanges", Syntax.FLAG, Scope.QUANTIZER, Foreseeable.NEVER),
  HEADROOM("headroom", Syntax.VALUE, Scope.QUANTIZER, Foreseeable.ALWAYS),
  LIMIT_MASKS("maskLimit", "limitMasks", Syntax.VALUE, Scope.QUANTIZER, Foreseeable.FOR_FINDINGS),
  FIT_BIASES("fitBiases", Syntax.FLAG, Scope.QUANTIZER, Foreseeable.ALWAYS),
  TUNE_WEIGHTS("tuneWeights", Syntax.FLAG, Scope.QUANTIZER, Foreseeable.NEVER),
  CORRECT_BIASES("correctBiases", Syntax.FLAG, Scope.QUANTIZER, Foreseeable.NEVER),
  UNSIGNED_CODES("unsignedCodes", Syntax.FLAG, Scope.QUANTIZER, Foreseeable.ALWAYS),
  PARTS("parts", "modules", Syntax.PARTS, Scope.QUANTIZER, Foreseeable.ALWAYS),
  UNQUANTIZED("unquantized", Syntax.NAMES, Scope.QUANTIZER, Foreseeable.ALWAYS),
  UNQUANTIZED_OPS("unquantizedOps", Syntax.NAMES, Scope.QUANTIZER, Foreseeable.ALWAYS),
  ANNOTATED_BY(
      "annotations", "annotatedBy", Syntax.FUNCTIONS, Scope.QUANTIZER, Foreseeable.IF_UNCHANGED),
  QUANTIZER("quantizer", Syntax.FUNCTION, Scope.QUANTIZER, Foreseeable.IF_UNCHANGED),
  TRAINING("training", "trained", Syntax.TRAINING, Scope.QUANTIZER, Foreseeable.NEVER),
  ON_CPU("cpuNodes", "onCpu", Syntax.NAMES, Scope.LOWERING, Foreseeable.IF_UNCHANGED),
  OPS_ON_CPU("cpuOps", "opsOnCpu", Syntax.NAMES, Scope.LOWERING, Foreseeable.IF_UNCHANGED),
  STATE_ON_CPU("stateOnCpu", Syntax.FLAG, Scope.LOWERING, Foreseeable.IF_UNCHANGED);

  /** How an option's value is printed, and how a second call adds to it. */
  enum Syntax {
    /** A call without arguments. */
    FLAG,
    /** One number or boolean. */
    VALUE,
    /** One constant of an enum. */
    CONSTANT,
    /** A sorted set of names. */
    NAMES,
    /** One of the user's Python functions. */
    FUNCTION,
    /** A list of such functions, with a call for each. */
    FUNCTIONS,
    PARTS,
    TRAINING
  }

  /** The stage that reads an option. */
  public enum Scope {
    /** It rewrites the exported graph, also if nothing is quantized. */
    GRAPH,
    /** It configures the quantizer, and a part of the model may have a value of its own. */
    PART,
    /** It configures the quantizer for the whole model. */
    QUANTIZER,
    /** Only lowering reads it, so a change needs no new calibration. */
    LOWERING;

    public boolean needsQuantization() {
      return this == PART || this == QUANTIZER;
    }
  }

  /** When a recipe with this option can be forecast from the lowered graph of another. */
  public enum Foreseeable {
    /** The forecast computes the option's effect. */
    ALWAYS,
    /** Only for a finding's recipe, because the diagnosis knows the effect. */
    FOR_FINDINGS,
    /** Only if both recipes have the same value. */
    IF_UNCHANGED,
    /** Only if neither recipe has the option. */
    NEVER
  }

  private final String key;
  private final String method;
  private final Syntax syntax;
  private final Scope scope;
  private final Foreseeable foreseeable;

  RecipeOption(String keyAndMethod, Syntax syntax, Scope scope, Foreseeable foreseeable) {
    this(keyAndMethod, keyAndMethod, syntax, scope, foreseeable);
  }

  RecipeOption(String key, String method, Syntax syntax, Scope scope, Foreseeable foreseeable) {
    this.key = key;
    this.method = method;
    this.syntax = syntax;
    this.scope = scope;
    this.foreseeable = foreseeable;
  }

  /** The options that fit ranges, weights or biases to the calibration samples. */
  public static final Set<RecipeOption> TUNING =
      Sets.immutableEnumSet(EQUALIZE, TUNE_RANGES, TUNE_WEIGHTS, CORRECT_BIASES);

  public static boolean isKey(String name) {
    return Stream.of(values()).anyMatch(option -> option.key.equals(name));
  }

  /** Its name in stored recipes and in the worker, which must never change. */
  public String key() {
    return key;
  }

  /** The method of {@code Recipe} that sets it. */
  public String method() {
    return method;
  }

  Syntax syntax() {
    return syntax;
  }

  public Scope scope() {
    return scope;
  }

  public Foreseeable foreseeable() {
    return foreseeable;
  }
}
