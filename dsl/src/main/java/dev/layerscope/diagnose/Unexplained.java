package dev.layerscope.diagnose;

import static dev.layerscope.text.Numbers.decibels;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Results;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.finding.Budget;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.OpKind;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/** Loss at an output that no cause accounts for. It is never "nothing wrong". */
final class Unexplained {
  private static final String ID = "unexplained";
  private static final Layer.NonFinite NONE = new Layer.NonFinite(0, 0);

  private Unexplained() {}

  /** The first layer with NaN in the reference, if an output has lost all meaning. */
  static Optional<FindingData> nan(Results results) {
    return results.layers().stream()
        .filter(layer -> layer.nonFinite().getOrDefault(results.reference(), NONE).nan() > 0)
        .findFirst()
        .filter(_ -> results.worstSqnr() == Double.NEGATIVE_INFINITY)
        .map(Layer::info)
        .map(
            info ->
                fault(
                    ID,
                    Blame.INPUT,
                    info,
                    OptionalDouble.empty(),
                    "The float model itself holds NaN, first at the %s %s."
                        .formatted(info.op(), info.name()),
                    "Mend the sample or the model: no recipe helps."));
  }

  /** The part of a missed goal that is not the recipe's and not a fault of the backend. */
  static FindingData loss(DiagnosisContext context, Goal goal, Optional<Budget> budget) {
    double remainder = budget.map(Budget::remainder).orElse(1.0);
    double device = budget.map(shares -> shares.shareOf(Budget.DEVICE_ROUNDING)).orElse(0.0);
    double sqnr = budget.map(Budget::sqnr).orElse(context.results().worstSqnr());
    if (device > remainder) {
      return fault(
          Budget.DEVICE_ROUNDING,
          Blame.UNKNOWN,
          lastLayer(context.results()),
          OptionalDouble.of(sqnr - 10 * Math.log10(device)),
          "The device's own errors, each within its limits, add up to %s of the noise."
              .formatted(Numbers.percent(device)),
          "They shrink with the steps, so more bits help. report.repair() searches for the modules that need them.");
    }
    return atOutput(
        context.results(),
        sqnr - 10 * Math.log10(Math.max(remainder + device, 1e-3)),
        "The goal of %s is missed. No what-if reproduces %s of the noise%s."
            .formatted(
                goal,
                Numbers.percent(remainder),
                device < 0.01
                    ? ""
                    : ", and the device's own errors, each within its limits, make another "
                        + Numbers.percent(device)),
        "report.budget() shows the rest, and report.repair() searches for the modules that need more bits.");
  }

  /** Agreement with F is worth nothing if F is not the user's model. */
  static Optional<FindingData> changedModel(Results results, Goal goal) {
    return results.checks().floatSqnr().stream()
        .filter(sqnr -> !Diagnosis.isFaithful(results, goal) && nan(results).isEmpty())
        .mapToObj(
            sqnr ->
                atOutput(
                    results,
                    sqnr,
                    "Before any rounding, the lowered graph is only "
                        + decibels(sqnr)
                        + " from the PyTorch model.",
                    "program.checkStages() names the stage and the layer that change it. Check too that the model is deterministic."))
        .findFirst();
  }

  /** A healthy dump says nothing about the program that ships, if that gives other outputs. */
  static Optional<FindingData> changedByDumping(Results results, Goal goal) {
    double least = Diagnosis.leastDecibels(goal);
    return results.checks().undumpedSqnr().stream()
        .filter(sqnr -> Double.isNaN(sqnr) || sqnr < least)
        .mapToObj(
            sqnr ->
                atOutput(
                    results,
                    sqnr,
                    "Without dumps or taps, the first sample's outputs are only "
                        + decibels(sqnr)
                        + " from those in this report. The compiler fuses other operators then.",
                    "Compare with a few program.taps(...), which leave the fusions between them as they are."))
        .findFirst();
  }

  private static FindingData atOutput(
      Results results, double sqnr, String evidence, String advice) {
    return fault(ID, Blame.UNKNOWN, lastLayer(results), OptionalDouble.of(sqnr), evidence, advice);
  }

  private static LayerInfo lastLayer(Results results) {
    List<LayerInfo> layers = Lists.transform(results.layers(), Layer::info);
    return layers.reversed().stream()
        .filter(layer -> !OpKind.moves(layer.op()))
        .findFirst()
        .orElse(layers.getLast());
  }

  private static FindingData fault(
      String cause,
      Blame blame,
      LayerInfo at,
      OptionalDouble alone,
      String evidence,
      String advice) {
    return new FindingData(
        cause, blame, at, List.of(at.name()), alone, evidence, advice, List.of(), false);
  }
}
