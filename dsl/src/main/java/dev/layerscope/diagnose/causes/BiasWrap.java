package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Grid;
import dev.layerscope.whatif.ConstantError;
import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A bias whose largest value has changed its sign. With a symmetric 32-bit range of its own, that
 * value falls on the code 2^31, one past the last.
 */
final class BiasWrap extends LayerCause {

  BiasWrap() {
    super("bias-wrap", Trait.SHOWS_BEFORE_LOWERING, Trait.NEEDS_FITTED_BIASES);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return context.wrongConstants().stream()
        .filter(error -> error.exact() > 0 && error.quantized() < 0)
        .filter(error -> isBias(context, error.name()))
        .flatMap(
            error ->
                context.readers(error.name()).limit(1).map(value -> suspect(context, error, value)))
        .toList();
  }

  private static boolean isBias(DiagnosisContext context, String name) {
    return Grid.of(context.network(), name).filter(grid -> grid.bits() == Integer.SIZE).isPresent();
  }

  private static Suspect suspect(DiagnosisContext context, ConstantError error, String value) {
    return new Suspect(
        value,
        context.layer(value).recipeError().weights().orElse(0),
        true,
        () ->
            "In channel %s the bias is %s, and the quantized model has %s. ExecuTorch puts a bias's largest value on the code 2^31, which wraps round in 32 bits."
                .formatted(error.index(), brief(error.exact()), brief(error.quantized())),
        Map.of(error.name(), new TensorEdit.Lowered()),
        Set.of(value));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.RECIPE,
        "Give the bias a wider scale.",
        List.of(new Remedy("Fit the biases into 32 bits", context.recipe().fitBiases())));
  }
}
