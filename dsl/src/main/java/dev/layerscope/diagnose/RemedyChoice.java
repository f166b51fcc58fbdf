package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Variant;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Sample;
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

  private record Forecast(Remedy remedy, Variant variant, double sqnr) {}

  private final Case study;
  private final Forecaster forecaster;
  private final Map<Recipe, Optional<Forecaster.Prediction>> predictions = new HashMap<>();
  private final Map<Recipe, Double> figures = new HashMap<>();
  private final Map<Variant, Double> confirmations = new HashMap<>();

  RemedyChoice(Case study, Forecaster forecaster) {
    this.study = study;
    this.forecaster = forecaster;
  }

  /** {@code others} are the tensors of the other findings, which may hide what a remedy gains. */
  Fault withTry(Fault fault, boolean isFirst, Set<String> others) {
    List<Remedy> remedies =
        fault.remedies().stream()
            .filter(remedy -> !remedy.recipe().equals(study.recipe()))
            .toList();
    if (remedies.isEmpty()) {
      return fault.with(List.of(), "");
    }
    Optional<Forecast> smallest =
        fault.blame() == Blame.BACKEND ? Optional.empty() : forecast(remedies.getFirst());
    double now = study.quantizedSqnr();
    boolean removesIt =
        Diagnosis.needsLowering(fault)
            && smallest.filter(one -> one.sqnr() < now - HARMS_DB).isEmpty();
    if (smallest.isEmpty() || removesIt) {
      Remedy first = smallest.map(Forecast::remedy).orElse(remedies.getFirst());
      return fault.with(inFront(first, remedies), " Try: " + first.recipe());
    }
    List<Remedy> all =
        Stream.concat(remedies.stream(), remedies.stream().map(this::withFreeFixes)).toList();
    Supplier<Optional<Forecast>> atOnce =
        () ->
            forecasts(all)
                .filter(one -> one.sqnr() >= now + HELPS_DB)
                .filter(one -> confirmed(one) >= confirmedNow() + HELPS_DB)
                .findFirst();
    Supplier<Optional<Forecast>> afterTheOthers =
        () ->
            forecasts(all)
                .filter(one -> !others.isEmpty() && one.sqnr() >= now - HARMS_DB)
                .filter(
                    one ->
                        without(one.variant(), others)
                            >= without(study.lab().quantized(), others) + HELPS_DB)
                .findFirst();
    Optional<Forecast> chosen =
        isFirst ? atOnce.get().or(afterTheOthers) : afterTheOthers.get().or(atOnce);
    if (chosen.isPresent()) {
      Forecast best = chosen.get();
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
    return Math.min(study.quantizedSqnr(), onOtherSamples(study.lab().quantized()));
  }

  private double confirmed(Forecast forecast) {
    return Math.min(forecast.sqnr(), onOtherSamples(forecast.variant()));
  }

  /** The worst output on the confirming samples that no what-if has used yet. */
  private double onOtherSamples(Variant variant) {
    List<Sample> others =
        study.samples(CONFIRMING_SAMPLES).stream().skip(study.samples().size()).toList();
    return others.isEmpty()
        ? Double.POSITIVE_INFINITY
        : confirmations.computeIfAbsent(variant, _ -> study.lab().sqnr(variant, others));
  }

  private static List<Remedy> inFront(Remedy first, List<Remedy> all) {
    return Stream.concat(Stream.of(first), all.stream()).distinct().toList();
  }

  private Stream<Forecast> forecasts(List<Remedy> remedies) {
    return remedies.stream().flatMap(remedy -> forecast(remedy).stream());
  }

  private double without(Variant variant, Set<String> tensors) {
    return study.lab().sqnr(variant.without(tensors, study.graph()), study.samples());
  }

  /** One cause hides another, so a fix may show its worth only beside those that cost nothing. */
  private Remedy withFreeFixes(Remedy remedy) {
    Recipe recipe = remedy.recipe();
    if (!recipe.isQuantized()) {
      return remedy;
    }
    recipe = withLimitedMasks(recipe.observer(Observer.MIN_MAX));
    if (study.weights().stream()
        .anyMatch(one -> Ops.isLinear(one.node()) && !one.grid().isPerChannel())) {
      recipe = recipe.perChannelLinear();
    }
    if (recipe.precision().startsWith("16a") && recipe.options().headroom().isEmpty()) {
      recipe = recipe.headroom(HEADROOM);
    }
    boolean hasWrongBias = !study.wrongConstants().isEmpty();
    return new Remedy(
        remedy.description() + ", with the fixes that cost nothing",
        hasWrongBias ? recipe.fitBiases() : recipe);
  }

  private Recipe withLimitedMasks(Recipe recipe) {
    return recipe.options().maskLimit().isPresent()
        ? recipe
        : study.maskLimit().stream().mapToObj(recipe::limitMasks).findFirst().orElse(recipe);
  }

  private Optional<Forecast> forecast(Remedy remedy) {
    // ExecuTorch cuts an infinite mask to the number of codes, so more bits make it larger.
    Recipe wanted =
        remedy.recipe().isQuantized()
                && !remedy.recipe().precision().equals(study.recipe().precision())
            ? withLimitedMasks(remedy.recipe())
            : remedy.recipe();
    return predictions
        .computeIfAbsent(wanted, forecaster::predict)
        .map(
            prediction -> {
              OptionalDouble limit = prediction.recipe().options().maskLimit();
              Variant variant =
                  limit.equals(study.recipe().options().maskLimit())
                      ? prediction.variant()
                      : MaskConstant.limited(study, prediction.variant(), limit.orElseThrow());
              return new Forecast(
                  new Remedy(remedy.description(), prediction.recipe()),
                  variant,
                  figures.computeIfAbsent(wanted, _ -> study.lab().sqnr(variant, study.samples())));
            });
  }
}
