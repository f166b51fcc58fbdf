package dev.layerscope.options;

import java.util.stream.Stream;

/**
 * The definition of every option of a recipe. Printing, merging, cache keys, the worker's request
 * and the limits of a forecast all follow from it. Options are printed in this order, and the
 * worker and its scripts apply them in this order.
 */
public enum RecipeOption {
  BLOCKS("blockSize", "blocks", Syntax.VALUE, Scope.PART, Forecast.NEVER),
  REWRITE_OPS("rewrittenOps", "rewriteOps", Syntax.NAMES, Scope.GRAPH, Forecast.IF_UNCHANGED),
  FOLD_CONSTANTS("foldConstants", Syntax.FLAG, Scope.GRAPH, Forecast.IF_UNCHANGED),
  PER_CHANNEL_LINEAR("perChannelLinear", Syntax.FLAG, Scope.PART, Forecast.ALWAYS),
  PER_CHANNEL_CONV("perChannelConv", Syntax.VALUE, Scope.PART, Forecast.ALWAYS),
  PER_CHANNEL_EMBEDDING("perChannelEmbedding", Syntax.FLAG, Scope.PART, Forecast.NEVER),
  SYMMETRIC("symmetric", Syntax.FLAG, Scope.PART, Forecast.NEVER),
  OBSERVER("observer", Syntax.CONSTANT, Scope.PART, Forecast.ALWAYS),
  HEADROOM("headroom", Syntax.VALUE, Scope.QUANTIZER, Forecast.ALWAYS),
  LIMIT_MASKS("maskLimit", "limitMasks", Syntax.VALUE, Scope.QUANTIZER, Forecast.FOR_FINDINGS),
  FIT_BIASES("fitBiases", Syntax.FLAG, Scope.QUANTIZER, Forecast.ALWAYS),
  UNSIGNED_CODES("unsignedCodes", Syntax.FLAG, Scope.QUANTIZER, Forecast.FOR_FINDINGS),
  PARTS("parts", "modules", Syntax.PARTS, Scope.QUANTIZER, Forecast.ALWAYS),
  UNQUANTIZED("unquantized", Syntax.NAMES, Scope.QUANTIZER, Forecast.ALWAYS),
  UNQUANTIZED_OPS("unquantizedOps", Syntax.NAMES, Scope.QUANTIZER, Forecast.IF_UNCHANGED),
  ANNOTATED_BY(
      "annotations", "annotatedBy", Syntax.FUNCTIONS, Scope.QUANTIZER, Forecast.IF_UNCHANGED),
  QUANTIZER("quantizer", Syntax.FUNCTION, Scope.QUANTIZER, Forecast.IF_UNCHANGED),
  TRAINING("training", "trained", Syntax.TRAINING, Scope.QUANTIZER, Forecast.NEVER),
  ON_CPU("cpuNodes", "onCpu", Syntax.NAMES, Scope.LOWERING, Forecast.IF_UNCHANGED),
  OPS_ON_CPU("cpuOps", "opsOnCpu", Syntax.NAMES, Scope.LOWERING, Forecast.IF_UNCHANGED),
  STATE_ON_CPU("stateOnCpu", Syntax.FLAG, Scope.LOWERING, Forecast.IF_UNCHANGED);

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
  public enum Forecast {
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
  private final Forecast forecast;

  RecipeOption(String keyAndMethod, Syntax syntax, Scope scope, Forecast forecast) {
    this(keyAndMethod, keyAndMethod, syntax, scope, forecast);
  }

  RecipeOption(String key, String method, Syntax syntax, Scope scope, Forecast forecast) {
    this.key = key;
    this.method = method;
    this.syntax = syntax;
    this.scope = scope;
    this.forecast = forecast;
  }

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

  public Forecast forecast() {
    return forecast;
  }
}
