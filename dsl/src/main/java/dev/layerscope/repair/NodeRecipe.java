package dev.layerscope.repair;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;

/**
 * What a recipe asks for at one node.
 *
 * @param activationBits the bits of the values that it reads and writes
 * @param weightBits the bits of its weights
 * @param perChannel whether each channel of its weights has a scale
 * @param observer how its ranges are found
 * @param headroom the factor by which they are widened
 * @param isFloat whether it is left out of the quantization, or of fp16
 */
record NodeRecipe(
    int activationBits,
    int weightBits,
    boolean perChannel,
    Observer observer,
    double headroom,
    boolean isFloat) {
  static NodeRecipe of(Recipe recipe, Node node) {
    RecipeOptions whole = recipe.options();
    RecipeOptions own =
        whole.parts().reversed().stream()
            .filter(
                part ->
                    part.isModule()
                        ? ModulePaths.matches(part.name(), node.origin().module())
                        : part.name().equals(node.origin().atenNode()))
            .map(RecipeOptions.Part::options)
            .findFirst()
            .orElse(whole);
    boolean perChannel =
        Ops.isLinear(node)
            ? own.perChannelLinear().or(whole::perChannelLinear).orElse(false)
            : Ops.isConvolution(node)
                && own.perChannelConv().or(whole::perChannelConv).orElse(true);
    boolean narrow = own.precision().startsWith("8a");
    return new NodeRecipe(
        narrow ? 8 : 16,
        own.precision().endsWith("a8w") ? 8 : 16,
        perChannel,
        own.observer().or(whole::observer).orElse(Observer.MOVING_AVERAGE),
        narrow ? 1 : whole.headroom().orElse(1),
        recipe.isQuantized()
            ? whole.unquantized().contains(node.origin().atenNode())
            : whole.cpuNodes().contains(node.name()));
  }

  /** Whether activations come out the same under both. */
  boolean roundsLike(NodeRecipe other) {
    return activationBits == other.activationBits
        && observer == other.observer
        && headroom == other.headroom
        && isFloat == other.isFloat;
  }
}
