package dev.layerscope.diagnose;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import java.util.Set;

/** What a target can compile, starting from a recipe. No fix is offered that it cannot. */
public record Abilities(Target target, Recipe base) {
  // Hexagon V68 and V69 have no kernels for 16-bit weights.
  private static final Set<Soc> NARROW_WEIGHTS =
      Set.of(Soc.SA8295, Soc.SM8350, Soc.SM8450, Soc.SM8475, Soc.SXR2230P, Soc.QCM6490);

  /** ExecuTorch cannot train them either. */
  public boolean hasWideWeights() {
    return target.backend() == Backend.HTP
        && !NARROW_WEIGHTS.contains(target.soc())
        && base.options().training().isEmpty();
  }

  /** The CPU has no kernel for blocks, and LPAI's lowering refuses any weights there. */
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
