package dev.layerscope.graph;

import static java.util.stream.Collectors.toSet;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What an operator is, by its name before lowering or after it. An operator may be of several
 * kinds.
 */
public enum OpKind {
  RESHAPE("(view|_unsafe_view|reshape|unsqueeze|squeeze)(_copy)?"),
  PERMUTE("(permute|transpose)(_copy)?"),
  EXPAND("expand(_copy)?"),
  SLICE("(slice|select)(_copy)?"),
  CLONE("(clone|alias)(_copy)?"),
  CAST("_to(_dim_order)?_copy"),
  /** A clone in any memory format. */
  EDGE_CLONE("_?clone(_dim_order)?"),
  CONCAT("cat|concat"),
  CONVOLUTION("conv.*"),
  TRANSPOSED_CONVOLUTION("conv_transpose.*"),
  /** An argument says whether it is transposed. */
  GENERAL_CONVOLUTION("convolution"),
  LINEAR("linear"),
  /** A product of two matrices, neither of which need be weights. */
  MATRIX_PRODUCT("matmul|b?mm|addmm"),
  EMBEDDING("embedding"),
  NORM(".*_norm"),
  LAYER_NORM(".*layer_norm"),
  SOFTMAX(".*softmax"),
  LOG_SOFTMAX(".*log_softmax"),
  SIGMOID("sigmoid"),
  EXP("exp"),
  RELU("relu"),
  CLAMP("relu|hardtanh|clamp"),
  ADD("add"),
  SUBTRACT("sub"),
  /** It gives an infinity or NaN for some input at or near zero. */
  WITH_A_POLE("div|reciprocal|rsqrt|sqrt|log|pow"),
  /** Its result has its channels on the second axis. */
  CHANNELS_FIRST(".*(conv|pool|batch_norm|group_norm|instance_norm|upsample).*"),
  /** QNN computes it with the channels on the last axis. */
  LAYOUT_SENSITIVE(
      "conv.*|.*pool.*|upsample.*|.*batch_norm.*|pixel_.*shuffle|.*(group|instance)_norm|grid_sampler.*"),
  /** Its only result is indices. */
  ARG_EXTREME("argmax|argmin"),
  /** Its second result is indices. */
  WITH_INDICES("topk|sort|max|min"),
  TOP_K("topk"),
  RANDOM("rand(n|int|perm)?(_like)?|bernoulli|normal|uniform|multinomial"),
  DROPOUT("native_dropout"),
  /** It takes only a shape from its input. */
  LIKE(".*_like"),
  /** Its result holds whatever was in memory. */
  EMPTY("(_|new_)?empty.*"),
  /** It overwrites all of its first input. */
  COPY_INTO("copy"),
  /** It overwrites a part of its first input. */
  SCATTER("(slice|select)_scatter|index_put"),
  FILL("full(_like)?|scalar_tensor"),
  APPLIES_A_MASK("add|sub|rsub|where|masked_fill"),
  /** A mask's huge values are still huge in its result. */
  CARRIES_A_MASK(
      "mul|div|neg|maximum|cat|repeat|index|triu|tril|_?to(_copy)?|type_as|contiguous|(lift_fresh|detach)(_copy)?"),
  QUANTIZE("quantize_.*"),
  DEQUANTIZE("dequantize_.*"),
  /** A quantize or a dequantize with one scale. */
  PER_TENSOR("(de)?quantize_per_tensor"),
  PER_CHANNEL("dequantize_per_channel"),
  /** A dequantize with a scale for each block. */
  PER_BLOCK("dequantize_affine");

  private static final Map<String, Set<OpKind>> KNOWN = new ConcurrentHashMap<>();

  private final Pattern names;

  OpKind(String names) {
    this.names = Pattern.compile(names);
  }

  /** Whether an operator, named without namespace or overload, is of any of the kinds. */
  public static boolean is(String op, OpKind... kinds) {
    return Stream.of(kinds).anyMatch(KNOWN.computeIfAbsent(op, OpKind::kindsOf)::contains);
  }

  private static Set<OpKind> kindsOf(String op) {
    return Stream.of(values()).filter(kind -> kind.names.matcher(op).matches()).collect(toSet());
  }

  /** Whether an operator only rearranges the values of its first input. */
  public static boolean moves(String op) {
    return is(op, RESHAPE, PERMUTE, EXPAND, SLICE, CLONE);
  }
}
