package dev.layerscope.forecast;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Parts;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.options.Precision;

/**
 * What a recipe asks for at one node.
 *
 * @param activationBits the bits of the values that it reads and writes
 * @param perChannel whether each channel of its weights has a scale
 * @param observer how its ranges are found
 * @param isFloat whether it is left out of the quantization, or of fp16
 */
public record NodeRecipe(
    int activationBits, int weightBits, boolean perChannel, Observer observer, boolean isFloat) {
  public static NodeRecipe of(Recipe recipe, Node node) {
    RecipeOptions whole = recipe.options();
    RecipeOptions own = Parts.of(recipe, node.origin()).orElse(whole);
    boolean perChannel =
        node.isLinear()
            ? own.perChannelLinear().or(whole::perChannelLinear).orElse(false)
            : node.is(OpKind.CONVOLUTION)
                && own.perChannelConv().or(whole::perChannelConv).orElse(true);
    Precision precision = Precision.of(own.precision());
    String atenNode = node.origin().atenNode();
    boolean isFloat =
        recipe.isQuantized()
            ? whole.unquantized().contains(atenNode)
                || whole.unquantizedOps().contains(node.origin().atenOp())
            : whole.cpuNodes().contains(SampleSteps.plain(node.name()))
                || whole.cpuOps().contains(node.op());
    return new NodeRecipe(
        precision.activationBits(),
        precision.weightBits(),
        perChannel,
        own.observer().or(whole::observer).orElse(Observer.MOVING_AVERAGE),
        isFloat);
  }
}
