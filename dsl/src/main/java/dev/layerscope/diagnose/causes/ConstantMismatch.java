package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Grid;
import dev.layerscope.whatif.ConstantError;
import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** A quantized constant that is further from its float value than rounding explains. */
final class ConstantMismatch extends LayerCause {
  private static final double TWICE_DB = 3;

  ConstantMismatch() {
    super("constant-mismatch");
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return context.wrongConstants().stream()
        .filter(error -> outweighsRounding(context, error.name()))
        .flatMap(
            error ->
                context.readers(error.name()).limit(1).map(value -> suspect(context, error, value)))
        .toList();
  }

  /** The moving average clips the rarest rows of an embedding a little, which costs nothing. */
  private static boolean outweighsRounding(DiagnosisContext context, String constant) {
    Grid grid = Grid.of(context.network(), constant).orElseThrow();
    ToDoubleFunction<TensorEdit> alone =
        change -> context.sqnr(context.referenceWith(Map.of(constant, change)));
    return grid.isPerChannel()
        || alone.applyAsDouble(new TensorEdit.Lowered())
            < alone.applyAsDouble(TensorEdit.Round.toSteps(grid.scale(0))) - TWICE_DB;
  }

  private static Suspect suspect(DiagnosisContext context, ConstantError error, String value) {
    return new Suspect(
        value,
        context.layer(value).recipeError().weights().orElse(0),
        false,
        () ->
            "Element %s of a constant that this layer reads is %s, and the quantized model has %s. Rounding does not explain that: the quantizer clipped it, or gave it a wrong code."
                .formatted(error.index(), brief(error.exact()), brief(error.quantized())),
        Map.of(error.name(), new TensorEdit.Lowered()),
        Set.of(value));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    var minMax = new Remedy("Min-max observer", context.recipe().observer(Observer.MIN_MAX));
    return new Advice(
        Blame.RECIPE,
        "Let the observer keep the whole range, or leave the layer in float.",
        Remedies.either(
            context.usesMinMax() ? List.of() : List.of(minMax),
            Remedies.inFloat(context, Lists.transform(suspects, Suspect::value))));
  }
}
