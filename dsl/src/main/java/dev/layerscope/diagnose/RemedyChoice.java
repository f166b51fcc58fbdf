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
  FindingData withTry(FindingData finding, boolean isFirst, Set<String> others) {
    List<Remedy> remedies =
        finding.remedies().stream()
            .filter(remedy -> !remedy.recipe().equals(context.recipe()))
            .toList();
    if (remedies.isEmpty()) {
      return finding.with(List.of(), "");
    }
    Optional<Candidate> smallest =
        finding.blame() == Blame.BACKEND ? Optional.empty() : forecast(remedies.getFirst());
    double now = context.quantizedSqnr();
    boolean removesIt =
        Causes.needsLowering(finding)
            && smallest.filter(one -> one.sqnr() < now - HARMS_DB).isEmpty();
    if (smallest.isEmpty() || removesIt) {
      Remedy first = smallest.map(Candidate::remedy).orElse(remedies.getFirst());
      return finding.with(inFront(first, remedies), " Try: " + first.recipe());
    }
    List<Remedy> all =
        Stream.concat(remedies.stream(), remedies.stream().map(this::withFreeFixes)).toList();
    Supplier<Optional<Candidate>> atOnce = () -> forecasts(all).filter(this::helps).findFirst();
    Supplier<Optional<Candidate>> afterTheOthers =
        () -> forecasts(all).filter(one -> helpsWithout(one, others)).findFirst();
    Optional<Candidate> chosen =
        isFirst ? atOnce.get().or(afterTheOthers) : afterTheOthers.get().or(atOnce);
    if (chosen.isPresent()) {
      Candidate best = chosen.get();
      String gain =
          helps(best)
              ? " On the host, the recipe to try is forecast to raise the worst output from %s to %s."
                  .formatted(decibels(confirmedNow()), decibels(confirmed(best)))
              : " The recipe to try is forecast to help once the other findings are fixed.";
      return finding.with(
          inFront(best.remedy(), remedies), gain + " Try: " + best.remedy().recipe());
    }
    for (Remedy remedy : remedies) {
      if (forecast(remedy).isEmpty()) {
        return finding.with(List.of(remedy), " Try: " + remedy.recipe());
      }
    }
    return finding.with(
        List.of(),
        " No recipe is forecast to help with this alone; report.repair() searches further.");
  }

  private boolean helps(Candidate candidate) {
    return candidate.sqnr() >= context.quantizedSqnr() + HELPS_DB
        && confirmed(candidate) >= confirmedNow() + HELPS_DB;
  }

  /** Whether a candidate does no harm now, and helps once the tensors {@code others} are float. */
  private boolean helpsWithout(Candidate candidate, Set<String> others) {
    return !others.isEmpty()
        && candidate.sqnr() >= context.quantizedSqnr() - HARMS_DB
        && without(candidate.edits(), others)
            >= without(context.whatIfs().quantized(), others) + HELPS_DB;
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
    return context.sqnr(edits.without(tensors, context.graph()));
  }

  /** One cause hides another, so a fix may show its worth only beside those that cost nothing. */
  private Remedy withFreeFixes(Remedy remedy) {
    Recipe recipe = remedy.recipe();
    if (!recipe.isQuantized()) {
      return remedy;
    }
    recipe = withLimitedMasks(recipe.observer(Observer.MIN_MAX));
    if (context.weights().stream()
        .anyMatch(one -> one.node().isLinear() && !one.grid().isPerChannel())) {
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
    Recipe recipe = remedy.recipe();
    boolean changesBits =
        recipe.isQuantized() && !recipe.precision().equals(context.recipe().precision());
    Recipe wanted = changesBits ? withLimitedMasks(recipe) : recipe;
    Forecaster.Prediction prediction =
        predictions.computeIfAbsent(wanted, forecaster::predict).orElse(null);
    if (prediction == null) {
      return Optional.empty();
    }
    OptionalDouble limit = prediction.recipe().options().maskLimit();
    GraphEdits edits =
        limit.equals(context.recipe().options().maskLimit())
            ? prediction.edits()
            : MaskConstant.limited(context, prediction.edits(), limit.orElseThrow());
    double sqnr = sqnrs.computeIfAbsent(wanted, _ -> context.sqnr(edits));
    var completed = new Remedy(remedy.description(), prediction.recipe());
    return Optional.of(new Candidate(completed, edits, sqnr));
  }
}
