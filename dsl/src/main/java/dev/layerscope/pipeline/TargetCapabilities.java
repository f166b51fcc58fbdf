package dev.layerscope.pipeline;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Chips;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Parts;
import dev.layerscope.options.Precision;
import java.util.List;

/** What a target can compile, starting from a recipe. Only fixes that compile are offered. */
public record TargetCapabilities(Target target, Recipe base) {
  /** Hexagon V68 and V69 have no kernels for 16-bit weights, nor for a second 16-bit operand. */
  private boolean isOldChip() {
    return Chips.htpVersion(target.soc()) < 73;
  }

  /** Hexagon V68 has no fp16. */
  public static boolean hasHalf(Target target) {
    return target.backend() == Backend.HTP && Chips.htpVersion(target.soc()) > 68;
  }

  /** Whether a node compiles with 16-bit activations. */
  public boolean canWiden(Node node) {
    return !isOldChip() || !node.is(OpKind.MATRIX_PRODUCT, OpKind.LAYER_NORM);
  }

  /** The recipe with 16-bit activations wherever they compile. */
  public Recipe wideThroughout(Recipe recipe, Graph graph) {
    Recipe wide =
        Precision.of(recipe.precision()).activationBits() == 8
            ? recipe.withPrecision(Recipe.A16W8)
            : recipe;
    List<Node.Origin> narrow =
        graph.nodes().stream().filter(node -> !canWiden(node)).map(Node::origin).toList();
    return forWideCodes(Parts.withBits(wide, Recipe.A8W8, narrow));
  }

  /** Whether weights can have 16 bits. ExecuTorch cannot train those. */
  public boolean hasWideWeights() {
    return target.backend() == Backend.HTP && !isOldChip() && base.options().training().isEmpty();
  }

  /** The CPU has no kernel for blocks, and weights there would defeat the purpose of LPAI. */
  public boolean canLeaveOnCpu(Network network, Node node) {
    return node.kind() == Node.Kind.OPERATOR
        && !network.readsBlocks(node)
        && (target.backend() == Backend.HTP
            || node.inputs().stream().noneMatch(network::isQuantizedConstant));
  }

  /** The recipe with all that it needs for 16-bit activations to work. */
  public Recipe forWideCodes(Recipe recipe) {
    return target.backend() == Backend.LPAI ? recipe.unsignedCodes() : recipe;
  }
}
