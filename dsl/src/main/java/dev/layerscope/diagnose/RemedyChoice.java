package dev.layerscope.diagnose;

import static dev.layerscope.text.Numbers.decibels;

import com.google.common.base.Suppliers;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.diagnose.causes.MaskConstant;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.forecast.Forecaster;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Sample;
import dev.layerscope.options.Precision;
import dev.layerscope.whatif.GraphEdits;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Chooses the recipe that a finding says to try: the smallest one that is forecast to help. */
final class RemedyChoice {
  // The device, and samples that were not tried, take some of a forecast gain away.
  private static final double HELPS_DB = 2;
  private static final double HARMS_DB = 1;
  private static final double HEADROOM = 2;
  // A recipe that mends the worst sample can ruin another, so a gain is confirmed on more of them.
  private static final int CONFIRMING_SAMPLES = 8;

  private record Candidate(Remedy remedy, GraphEdits edits, double sqnr) {}

  private final DiagnosisContext context;
  private final Forecaster forecaster;
  private final Supplier<OptionalDouble> maskLimit;
  private final Map<Recipe, Optional<Forecaster.Prediction>> predictions = new HashMap<>();
  private final Map<Recipe, Double> sqnrs = new HashMap<>();
  private final Map<GraphEdits, Double> confirmations = new HashMap<>();

  RemedyChoice(DiagnosisContext context, Forecaster forecaster) {
    this.context = context;
    this.forecaster = forecaster;
    maskLimit = Suppliers.memoize(() -> MaskConstant.safeLimit(context));
  }

  /** {@code others} are the tensors of the other findings, which may hide what a remedy gains. */
  FindingData withTry(FindingData fault, boolean isFirst, Set<String> others) {
    List<Remedy> remedies =
        fault.remedies().stream()
            .filter(remedy -> !remedy.recipe().equals(context.recipe()))
            .toList();
    if (remedies.isEmpty()) {
      return fault.with(List.of(), "");
    }
    Optional<Candidate> smallest =
        fault.blame() == Blame.BACKEND ? Optional.empty() : forecast(remedies.getFirst());
    double now = context.quantizedSqnr();
    boolean removesIt =
        Causes.needsLowering(fault)
            && smallest.filter(one -> one.sqnr() < now - HARMS_DB).isEmpty();
    if (smallest.isEmpty() || removesIt) {
      Remedy first = smallest.map(Candidate::remedy).orElse(remedies.getFirst());
      return fault.with(inFront(first, remedies), " Try: " + first.recipe());
    }
    List<Remedy> all =
        Stream.concat(remedies.stream(), remedies.stream().map(this::withFreeFixes)).toList();
    Supplier<Optional<Candidate>> atOnce =
        () ->
            forecasts(all)
                .filter(one -> one.sqnr() >= now + HELPS_DB)
                .filter(one -> confirmed(one) >= confirmedNow() + HELPS_DB)
                .findFirst();
    Supplier<Optional<Candidate>> afterTheOthers =
        () ->
            forecasts(all)
                .filter(one -> !others.isEmpty() && one.sqnr() >= now - HARMS_DB)
                .filter(
                    one ->
                        without(one.edits(), others)
                            >= without(context.whatIfs().quantized(), others) + HELPS_DB)
                .findFirst();
    Optional<Candidate> chosen =
        isFirst ? atOnce.get().or(afterTheOthers) : afterTheOthers.get().or(atOnce);
    if (chosen.isPresent()) {
      Candidate best = chosen.get();
      String gain =
          best.sqnr() >= now + HELPS_DB && confirmed(best) >= confirmedNow() + HELPS_DB
              ? " On the host, the next recipe is forecast to take %s to %s."
                  .formatted(decibels(confirmedNow()), decibels(confirmed(best)))
              : " The next recipe is forecast to help once the other findings are mended.";
      return fault.with(inFront(best.remedy(), remedies), gain + " Try: " + best.remedy().recipe());
    }
    return remedies.stream()
        .filter(remedy -> forecast(remedy).isEmpty())
        .findFirst()
        .map(unforeseen -> fault.with(List.of(unforeseen), " Try: " + unforeseen.recipe()))
        .orElseGet(
            () ->
                fault.with(
                    List.of(),
                    " No recipe is forecast to help with this alone; report.repair() searches further."));
  }

  private double confirmedNow() {
    return Math.min(context.quantizedSqnr(), onOtherSamples(context.whatIfs().quantized()));
  }

  private double confirmed(Candidate forecast) {
    return Math.min(forecast.sqnr(), onOtherSamples(forecast.edits()));
  }

  /** The worst output on the confirming samples that no what-if has used yet. */
  private double onOtherSamples(GraphEdits edits) {
    List<Sample> others =
        context.samples(CONFIRMING_SAMPLES).stream().skip(context.samples().size()).toList();
    return others.isEmpty()
        ? Double.POSITIVE_INFINITY
        : confirmations.computeIfAbsent(edits, _ -> context.whatIfs().sqnr(edits, others));
  }

  private static List<Remedy> inFront(Remedy first, List<Remedy> all) {
    return Stream.concat(Stream.of(first), all.stream()).distinct().toList();
  }

  private Stream<Candidate> forecasts(List<Remedy> remedies) {
    return remedies.stream().flatMap(remedy -> forecast(remedy).stream());
  }

  private double without(GraphEdits edits, Set<String> tensors) {
    return context.whatIfs().sqnr(edits.without(tensors, context.graph()), context.samples());
  }

  /** One cause hides another, so a fix may show its worth only beside those that cost nothing. */
  private Remedy withFreeFixes(Remedy remedy) {
    Recipe recipe = remedy.recipe();
    if (!recipe.isQuantized()) {
      return remedy;
    }
    recipe = withLimitedMasks(recipe.observer(Observer.MIN_MAX));
    if (context.weights().stream()
        .anyMatch(one -> one.node().is(OpKind.LINEAR) && !one.grid().isPerChannel())) {
      recipe = recipe.perChannelLinear();
    }
    Precision precision = Precision.of(recipe.precision());
    if (precision.activationBits() == 16
        && !precision.isHalf()
        && recipe.options().headroom().isEmpty()) {
      recipe = recipe.headroom(HEADROOM);
    }
    boolean hasWrongBias = !context.wrongConstants().isEmpty();
    return new Remedy(
        remedy.description() + ", with the fixes that cost nothing",
        hasWrongBias ? recipe.fitBiases() : recipe);
  }

  private Recipe withLimitedMasks(Recipe recipe) {
    return recipe.options().maskLimit().isPresent()
        ? recipe
        : maskLimit.get().stream().mapToObj(recipe::limitMasks).findFirst().orElse(recipe);
  }

  private Optional<Candidate> forecast(Remedy remedy) {
    // ExecuTorch cuts an infinite mask to the number of codes, so more bits make it larger.
    Recipe wanted =
        remedy.recipe().isQuantized()
                && !remedy.recipe().precision().equals(context.recipe().precision())
            ? withLimitedMasks(remedy.recipe())
            : remedy.recipe();
    return predictions
        .computeIfAbsent(wanted, forecaster::predict)
        .map(
            prediction -> {
              OptionalDouble limit = prediction.recipe().options().maskLimit();
              GraphEdits edits =
                  limit.equals(context.recipe().options().maskLimit())
                      ? prediction.edits()
                      : MaskConstant.limited(context, prediction.edits(), limit.orElseThrow());
              return new Candidate(
                  new Remedy(remedy.description(), prediction.recipe()),
                  edits,
                  sqnrs.computeIfAbsent(
                      wanted, _ -> context.whatIfs().sqnr(edits, context.samples())));
            });
  }
}
