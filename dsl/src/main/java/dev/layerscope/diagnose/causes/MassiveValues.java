package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import com.google.common.collect.Sets;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.ResidualStream;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.TensorEdit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** A few values in a language model's residual stream that leave all others a few codes. */
final class MassiveValues extends LayerCause {
  private static final double TIMES_THE_MEDIAN = 200;

  MassiveValues() {
    super("massive-values", Trait.SPREADS);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    if (context.tokenSteps().isEmpty()) {
      return List.of();
    }
    return ResidualStream.withAddends(context.graph()).stream()
        .flatMap(value -> suspect(context, value).stream())
        .toList();
  }

  /** A fault in a linear's weights does not explain the range of its result. */
  @Override
  public List<Suspect> suspects(DiagnosisContext context, Set<String> covered) {
    return super.suspects(
        context, Sets.filter(covered, value -> !context.producer(value).isLinear()));
  }

  private static Optional<Suspect> suspect(DiagnosisContext context, String value) {
    Layer layer = context.layer(value);
    double step = context.encoding(value).map(Encoding::scale).orElse(Double.NaN);
    double median = layer.medianSteps().orElse(Double.NaN) * step;
    // The values that set the range may be those of another step.
    double peak =
        context
            .encoding(value)
            .map(own -> Math.max(-own.value((double) own.min()), own.value((double) own.max())))
            .orElse(0.0);
    if (!(peak > TIMES_THE_MEDIAN * median)) {
      return Optional.empty();
    }
    Supplier<String> evidence =
        () ->
            "The residual stream has a range up to %s here, beside a median magnitude of %s. That makes its step %s, so a typical value has %s steps."
                .formatted(
                    brief(peak), brief(median), brief(step), Numbers.fixed(median / step, 1));
    double local = 20 * Math.log10(median / step * Math.sqrt(12));
    var changes = new HashMap<String, TensorEdit>(Map.of(value, TensorEdit.Round.toSteps(step)));
    Node node = context.producer(value);
    if (node.is(OpKind.EMBEDDING)
        && context.network().isQuantizedConstant(node.inputs().getFirst())) {
      changes.put(node.inputs().getFirst(), new TensorEdit.Lowered());
    }
    Set<String> covers = Set.copyOf(context.structure().sharers(value));
    // An error far beyond the device's limits is the backend's, however large the step is. In a
    // linear, the device's error grows with the step of the weights, and not with that of the
    // result.
    boolean coarse =
        !node.isLinear() && (!context.hasAlarm(value) || Alarms.isMarginal(context, value));
    return Optional.of(new Suspect(value, local, false, evidence, changes, covers, coarse));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    Recipe recipe = context.recipe();
    boolean narrow = context.isNarrow(top.value());
    Recipe wide = narrow ? context.capabilities().wideThroughout(recipe, context.graph()) : recipe;
    if (ResidualStream.isRotatable(context.graph()) && !recipe.rotate().equals(recipe)) {
      return new Advice(
          Blame.RECIPE,
          "rotate() spreads the few massive values over all channels. It leaves the float model as it is, and costs nothing on the device."
              + (narrow ? " The stream needs 16 bits too." : ""),
          List.of(new Remedy("The residual stream rotated", wide.rotate())));
    }
    return narrow
        ? new Advice(
            Blame.RECIPE,
            "The stream needs 16 bits.",
            List.of(new Remedy("16-bit activations throughout", wide)))
        : new Advice(
            Blame.RECIPE,
            "Even 16 bits are too few. Leave out any headroom, or use half precision if the values stay under 65504.",
            List.of());
  }
}
