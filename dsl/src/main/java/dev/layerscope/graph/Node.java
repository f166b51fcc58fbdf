package dev.layerscope.graph;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.Locale;
import tools.jackson.databind.JsonNode;

/**
 * One operator of the edge graph, or one input.
 *
 * @param name its name in the edge graph
 * @param kind how it gets its result
 * @param call the operator and its arguments
 * @param inputs the values and constants that it reads, one for each tensor argument
 * @param outputs those of its results that are used
 * @param several whether the operator returns a tuple
 * @param origin where it comes from in the user's model
 */
public record Node(
    String name,
    Kind kind,
    Call call,
    List<String> inputs,
    List<Value> outputs,
    boolean several,
    Origin origin) {
  /** How a node gets its result. */
  public enum Kind {
    INPUT,
    OPERATOR,
    /** A buffer as a step reads it: a copy of what an earlier step wrote, or of its first value. */
    STATE,
    /** A quantize or dequantize at the edge of a partition: an identity that has an encoding. */
    BOUNDARY
  }

  /** An operator under {@code torch.ops}. In its arguments, {"input": n} stands for a tensor. */
  public record Call(String operator, JsonNode args, JsonNode kwargs) {}

  /**
   * A module's path, a file and line, that line's text, the exported graph's node, and the classes
   * of the modules around it. Each is empty if unknown.
   */
  public record Origin(
      String module, String source, String code, String atenNode, List<String> types) {
    public static final Origin UNKNOWN = new Origin("", "", "", "", List.of());

    /** The operator of the exported model, such as {@code conv2d} or {@code lstm}. */
    public String atenOp() {
      return atenNode.replaceFirst("_\\d+$", "");
    }
  }

  /** The operator without namespace or overload: "add" for "aten.add.Tensor". */
  public String op() {
    return isGiven()
        ? (isFed() ? Kind.STATE : kind).name().toLowerCase(Locale.ROOT)
        : Splitter.on('.').splitToList(call.operator()).get(1);
  }

  /** Whether its operator is of any of these kinds. */
  public boolean is(OpKind... kinds) {
    return OpKind.is(op(), kinds);
  }

  /** Whether it is a linear in the exported model, which lowering may turn into a convolution. */
  public boolean isLinear() {
    return is(OpKind.LINEAR) || (is(OpKind.CONVOLUTION) && origin.atenOp().equals("linear"));
  }

  /** Whether it only rearranges the values of its first input. */
  public boolean moves() {
    return kind == Kind.BOUNDARY || OpKind.moves(op());
  }

  public boolean isRandom() {
    return is(OpKind.RANDOM) || (is(OpKind.DROPOUT) && call.args().path(2).asBoolean(true));
  }

  boolean isTransposedConvolution() {
    return is(OpKind.TRANSPOSED_CONVOLUTION)
        || (is(OpKind.GENERAL_CONVOLUTION) && call.args().path(6).asBoolean(false));
  }

  /** Whether it is an input with a {@link Feed}. Its operands are outputs of earlier steps. */
  public boolean isFed() {
    return Feed.isFed(this);
  }

  /** Whether it is an input or a state, which a step does not compute. */
  public boolean isGiven() {
    return kind == Kind.INPUT || kind == Kind.STATE;
  }

  /** The name of an output's layer. The first output has the node's own name. */
  public String layerName(Value output) {
    return output.equals(outputs.getFirst()) ? name : output.name();
  }

  /** The name of its first output, which for most nodes is the only one. */
  public String result() {
    return outputs.getFirst().name();
  }
}
