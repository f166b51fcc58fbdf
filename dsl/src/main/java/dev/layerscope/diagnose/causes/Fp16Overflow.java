package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Half;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Float values beyond fp16's range. HTP saturates them, so no infinity or NaN gives them away. */
final class Fp16Overflow extends LayerCause {

  Fp16Overflow() {
    super("fp16-overflow");
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    if (!context.network().encodings().halfPrecision()) {
      return List.of();
    }
    Set<String> masks =
        Masks.in(context).stream().flatMap(mask -> mask.carriers().stream()).collect(toSet());
    Predicate<String> overflows =
        name -> context.graph().computes(name) && !masks.contains(name) && overflows(context, name);
    return context
        .values()
        .filter(overflows)
        .filter(value -> context.producer(value).inputs().stream().noneMatch(overflows))
        .map(value -> suspect(context, value, overflows))
        .toList();
  }

  private static boolean overflows(DiagnosisContext context, String value) {
    double magnitude = context.range(value).magnitude();
    return magnitude > Half.LARGEST
        && magnitude < Half.MEANT_AS_INFINITE
        && Stream.concat(Stream.of(context.producer(value)), context.graph().users(value).stream())
            .anyMatch(node -> context.network().isHalf(node, value));
  }

  private static Suspect suspect(
      DiagnosisContext context, String value, Predicate<String> overflows) {
    Set<String> large = context.downstream(value, node -> overflows.test(node.result()));
    double magnitude = context.range(value).magnitude();
    return new Suspect(
        value,
        -20 * Math.log10(magnitude / Half.LARGEST),
        true,
        () ->
            "The float values reach %s, and fp16 ends at %s. The NPU saturates, and gives no infinity or NaN."
                .formatted(brief(magnitude), brief(Half.LARGEST)),
        Maps.toMap(large, _ -> new TensorEdit.Half()),
        large.stream().flatMap(context::withReaders).collect(toSet()));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    Recipe wide =
        RecipeValues.of(context.recipe().options()).with(Precision.A16W8).as(Recipe.class);
    Recipe integers = wide.perChannelLinear().observer(Observer.MIN_MAX);
    return new Advice(
        Blame.RECIPE,
        "Leave the large values on the CPU, or use 16-bit integers.",
        Remedies.either(
            Remedies.onCpu(context, context.values().filter(Suspect.covered(suspects)::contains)),
            List.of(new Remedy("16-bit integers instead of fp16", integers))));
  }
}
