package dev.layerscope.graph;

import java.util.regex.Pattern;

/** Families of operators, under their names both before lowering and after it. */
public final class Ops {
  private static final Pattern RESHAPES =
      Pattern.compile("(view|_unsafe_view|reshape|unsqueeze|squeeze)(_copy)?");
  private static final Pattern REORDERS =
      Pattern.compile("(permute|transpose|expand|slice|select|clone|alias)(_copy)?");

  private Ops() {}

  public static boolean reshapes(Node node) {
    return RESHAPES.matcher(node.op()).matches();
  }

  /** Whether a node only rearranges the values of its first input. */
  public static boolean moves(Node node) {
    return node.kind() == Node.Kind.BOUNDARY || moves(node.op());
  }

  public static boolean moves(String op) {
    return RESHAPES.matcher(op).matches() || REORDERS.matcher(op).matches();
  }

  /** Whether a node multiplies two matrices, neither of which need be weights. */
  public static boolean isMatrixProduct(Node node) {
    return node.op().matches("matmul|b?mm|addmm");
  }

  public static boolean isSoftmax(Node node) {
    return node.op().endsWith("softmax");
  }

  public static boolean isConcat(Node node) {
    return node.op().matches("cat|concat");
  }

  public static boolean isConvolution(Node node) {
    return node.op().startsWith("conv");
  }

  public static boolean isLinear(Node node) {
    return node.op().equals("linear");
  }

  public static boolean isRandom(Node node) {
    return node.op().matches("rand(n|int|perm)?(_like)?|bernoulli|normal|uniform|multinomial")
        || (node.op().equals("native_dropout") && node.call().args().path(2).asBoolean(true));
  }

  /** Whether a node dequantizes weights that have a scale for each block. */
  public static boolean hasBlocks(Node node) {
    return node.op().equals("dequantize_affine");
  }

  static boolean isTransposed(Node node) {
    return node.op().startsWith("conv_transpose")
        || (node.op().equals("convolution") && node.call().args().path(6).asBoolean(false));
  }
}
