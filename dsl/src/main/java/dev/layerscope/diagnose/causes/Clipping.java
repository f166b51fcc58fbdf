package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static dev.layerscope.text.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Range;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Sample;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;

/** Values beyond the range that calibration found. More bits do not help. */
final class Clipping extends LayerCause {

  private static final double SUSPECT_DB = 45;
  private static final double READERS_MARGIN = 0.02;
  private static final double UNLIKE = 1.5;
  private static final int MOST_SAMPLES = 32;

  Clipping() {
    super("clipping", Trait.SPREADS);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return context
        .values()
        .filter(value -> context.structure().ownerOrSelf(value).equals(value))
        .filter(value -> !context.whatIfs().folds(value) && !context.encodings(value).isEmpty())
        .filter(value -> local(context, value) < SUSPECT_DB)
        .map(value -> suspect(context, value))
        .toList();
  }

  private static Suspect suspect(DiagnosisContext context, String value) {
    Range held = held(context, value);
    Map<String, TensorEdit> changes = Map.of(value, new TensorEdit.Clip(held.low(), held.high()));
    Supplier<String> evidence = () -> evidence(context, value, held);
    return new Suspect(value, local(context, value), false, evidence, changes, Set.of());
  }

  private static String evidence(DiagnosisContext context, String value, Range held) {
    String spans = "The values span " + describe(context.range(value));
    double clipping = ownError(context, value);
    if (clipping > local(context, value)) {
      return "%s, but the encoding in which another layer reads them only %s."
          .formatted(spans, describe(held));
    }
    double rounding = context.layer(value).recipeError().rounding().orElse(Double.NaN);
    return "%s, but the encoding only %s. Clipping alone takes the layer to %s; rounding alone, to %s."
        .formatted(spans, describe(held), decibels(clipping), decibels(rounding));
  }

  private static String describe(Range range) {
    return brief(range.low()) + " to " + brief(range.high());
  }

  private static double ownError(DiagnosisContext context, String value) {
    return context.layer(value).recipeError().clipping().orElse(Double.POSITIVE_INFINITY);
  }

  /** The SQNR of clipping. For a reader's encoding it is estimated from the largest value. */
  private static double local(DiagnosisContext context, String value) {
    Range range = context.range(value);
    ToDoubleFunction<Range> cut =
        held -> Math.max(0, Math.max(held.low() - range.low(), range.high() - held.high()));
    double byAll = cut.applyAsDouble(held(context, value));
    double byOwn = context.encoding(value).map(own -> cut.applyAsDouble(span(own))).orElse(0.0);
    return byAll > byOwn + READERS_MARGIN * range.magnitude()
        ? Math.min(ownError(context, value), 20 * Math.log10(range.magnitude() / byAll))
        : ownError(context, value);
  }

  /** The values that all of a value's encodings hold. */
  private static Range held(DiagnosisContext context, String value) {
    return context.encodings(value).stream()
        .map(Clipping::span)
        .reduce(
            (one, other) ->
                new Range(Math.max(one.low(), other.low()), Math.min(one.high(), other.high())))
        .orElseThrow();
  }

  private static Range span(Encoding encoding) {
    return new Range(
        encoding.value((double) encoding.min()), encoding.value((double) encoding.max()));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    if (context.recipe().options().symmetric().isPresent()
        && held(context, top.value()).low() == 0
        && context.range(top.value()).low() < 0) {
      return new Advice(
          Blame.RECIPE,
          "At 16 bits, ExecuTorch gives a symmetric range the zero point 0, so no negative value has a code. Leave symmetric() out.",
          List.of());
    }
    if (!context.knowsCalibration()) {
      return new Advice(
          Blame.RECIPE,
          "Calibrate on more samples like sample %s.".formatted(context.results().worstSample()),
          remedies(context, suspects));
    }
    List<Sample> some = Sample.spread(context.calibration(), MOST_SAMPLES);
    Map<String, Range> calibrated = context.whatIfs().ranges(GraphEdits.FLOAT, some);
    Range seen =
        held(context, top.value()).span(calibrated.getOrDefault(top.value(), new Range(0, 0)));
    Range both = context.range(top.value()).span(seen);
    if (context.usesMinMax() || both.high() - both.low() > UNLIKE * (seen.high() - seen.low())) {
      boolean wide = context.encodings(top.value()).getFirst().bits() > 8;
      return new Advice(
          Blame.INPUT,
          "Calibration saw only %s there. Calibrate on more samples like sample %s, with observer(MIN_MAX)%s; or check that sample's preprocessing."
              .formatted(
                  describe(seen), context.results().worstSample(), wide ? ", or add headroom" : ""),
          remedies(context, suspects));
    }
    var wider =
        new Advice(
            Blame.RECIPE,
            "Calibration saw %s there, and the observer kept less.".formatted(describe(seen)),
            remedies(context, suspects));
    return new TuningAdvice(context, wider).forRanges();
  }

  /** Ever wider ranges. Headroom is for 16-bit activations, which have bits to spare. */
  private static List<Remedy> remedies(DiagnosisContext context, List<Suspect> suspects) {
    // Tuned ranges replace those of any observer.
    boolean tuned = RecipeValues.of(context.recipe().options()).has(RecipeOption.TUNE_RANGES);
    Recipe minMax = tuned ? context.recipe() : context.recipe().observer(Observer.MIN_MAX);
    boolean narrow =
        suspects.stream()
            .anyMatch(suspect -> context.encodings(suspect.value()).getFirst().bits() <= 8);
    Recipe wide = narrow ? context.capabilities().wideThroughout(minMax, context.graph()) : minMax;
    double now = minMax.options().headroom().orElse(1);
    return List.of(
        new Remedy("Min-max observer", minMax),
        withHeadroom(wide, 2 * now),
        withHeadroom(wide, 4 * now));
  }

  private static Remedy withHeadroom(Recipe wide, double factor) {
    return new Remedy(brief(factor) + " times the min-max range at 16 bits", wide.headroom(factor));
  }

  @Override
  public Optional<Roundings.Kind> remainingRoundings() {
    return Optional.of(Roundings.Kind.CLIPPING);
  }
}
