package dev.layerscope.align;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.StoredTensor;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Allows only arithmetic in a graph from a file, since the worker applies any named operator. */
public final class OperatorAllowlist {
  private static final Pattern ARITHMETIC =
      Pattern.compile(
          "(aten|quantized_decomposed|dim_order_ops|torchao)\\.(?:(?!__)\\w+|__i?(?:[lr]shift|and|x?or)__)\\.(?!__)\\w+");
  private static final Pattern SIDE_EFFECTS =
      Pattern.compile("aten\\.(from_file|save|_?print|warn|set_\\w*|manual_seed)\\..*");
  private static final Pattern TORCH_NAME =
      Pattern.compile("u?int\\d+|b?float\\d+|bool|strided|\\w+_format|channels_last(_3d)?");

  private OperatorAllowlist() {}

  static boolean isArithmetic(String operator) {
    return ARITHMETIC.matcher(operator).matches() && !SIDE_EFFECTS.matcher(operator).matches();
  }

  /** Requires a saved network to use only arithmetic, and to read no file outside its folder. */
  public static void require(Network network, Path folder) {
    requireArithmetic(network, folder);
    for (Constant constant : network.constants().values()) {
      StoredTensor stored =
          switch (constant) {
            case Constant.Stored plain -> plain.tensor();
            case Constant.Derived derived -> derived.original();
          };
      if (stored != null && !stored.file().equals(folder.resolve(NetworkReader.CONSTANTS))) {
        throw new LayerscopeException(
            "Cannot use %s: its graph reads %s, which is not its own. Save the program again."
                .formatted(folder, stored.file()));
      }
    }
  }

  /** Requires a network to name no operator but PyTorch's own arithmetic. */
  public static void requireArithmetic(Network network, Path source) {
    for (Node node : network.graph().nodes()) {
      if (node.kind() != Node.Kind.INPUT) {
        requireArithmetic(node.call(), source);
      }
    }
    for (Constant constant : network.constants().values()) {
      if (constant instanceof Constant.Derived derived) {
        requireArithmetic(derived.node().call(), source);
      }
    }
  }

  private static void requireArithmetic(Node.Call call, Path source) {
    boolean plain =
        Stream.of(call.args(), call.kwargs())
            .flatMap(arguments -> arguments.findValues("torch").stream())
            .allMatch(name -> TORCH_NAME.matcher(name.asString("")).matches());
    if (!plain || !isArithmetic(call.operator())) {
      throw new LayerscopeException(
          "Cannot use %s: the graph calls %s, and a graph from a file may only use PyTorch's own arithmetic. Compare from the model instead, with model(...)."
              .formatted(source, call.operator()));
    }
  }
}
