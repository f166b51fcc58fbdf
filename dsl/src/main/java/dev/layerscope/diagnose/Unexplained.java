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

/** Loss at an output that no cause accounts for. It is always reported as a finding. */
final class Unexplained {
  private static final String ID = "unexplained";
  private static final Layer.NonFinite NONE = new Layer.NonFinite(0, 0);

  private Unexplained() {}

  /** The first layer with NaN in the reference, if an output has lost all meaning. */
  static Optional<FindingData> nan(Results results) {
    for (Layer layer : results.layers()) {
      if (layer.nonFinite().getOrDefault(results.reference(), NONE).nan() > 0
          && results.worstSqnr() == Double.NEGATIVE_INFINITY) {
        LayerInfo at = layer.info();
        String evidence =
            "The float model itself holds NaN, first at the %s %s.".formatted(at.op(), at.name());
        String advice = "Fix the sample or the model: no recipe helps.";
        return Optional.of(finding(ID, Blame.INPUT, at, OptionalDouble.empty(), evidence, advice));
      }
    }
    return Optional.empty();
  }

  /** The part of a missed goal that is not the recipe's and not a fault of the backend. */
  static FindingData loss(DiagnosisContext context, Goal goal, Optional<Budget> budget) {
    double remainder = budget.map(Budget::remainder).orElse(1.0);
    double device = budget.map(shares -> shares.shareOf(Budget.DEVICE_ROUNDING)).orElse(0.0);
    double sqnr = budget.map(Budget::sqnr).orElse(context.results().worstSqnr());
    if (device > remainder) {
      return finding(
          Budget.DEVICE_ROUNDING,
          Blame.UNKNOWN,
          lastLayer(context.results()),
          OptionalDouble.of(sqnr - 10 * Math.log10(device)),
          "The device's own errors, each within its limits, add up to %s of the noise."
              .formatted(Numbers.percent(device)),
          "They shrink with the steps, so more bits help. report.repair() searches for the modules that need them.");
    }
    String ofDevice = ", and the device's own errors, each within its limits, make another ";
    String more = device < 0.01 ? "" : ofDevice + Numbers.percent(device);
    return atOutput(
        context.results(),
        sqnr - 10 * Math.log10(Math.max(remainder + device, 1e-3)),
        "The goal of %s is missed. No what-if reproduces %s of the noise%s."
            .formatted(goal, Numbers.percent(remainder), more),
        "report.budget() shows the rest, and report.repair() searches for the modules that need more bits.");
  }

  /** Agreement with F is worth nothing if F is not the user's model. */
  static Optional<FindingData> changedModel(Results results, Goal goal) {
    OptionalDouble sqnr = results.checks().floatSqnr();
    if (sqnr.isEmpty() || Diagnosis.isFaithful(results, goal) || nan(results).isPresent()) {
      return Optional.empty();
    }
    String evidence =
        "Before any rounding, the lowered graph is only %s from the PyTorch model."
            .formatted(decibels(sqnr.getAsDouble()));
    String advice =
        "program.checkStages() names the stage and the layer that change it. Check too that the model is deterministic.";
    return Optional.of(atOutput(results, sqnr.getAsDouble(), evidence, advice));
  }

  /** A healthy dump says nothing about the program that ships, if that gives other outputs. */
  static Optional<FindingData> changedByDumping(Results results, Goal goal) {
    OptionalDouble sqnr = results.checks().undumpedSqnr();
    if (sqnr.isEmpty() || sqnr.getAsDouble() >= Diagnosis.leastDecibels(goal)) {
      return Optional.empty();
    }
    String evidence =
        "Without dumps or taps, the first sample's outputs are only %s from those in this report. The compiler fuses other operators then."
            .formatted(decibels(sqnr.getAsDouble()));
    String advice =
        "Compare with a few program.taps(...), which leave the fusions between them as they are.";
    return Optional.of(atOutput(results, sqnr.getAsDouble(), evidence, advice));
  }

  private static FindingData atOutput(
      Results results, double sqnr, String evidence, String advice) {
    LayerInfo at = lastLayer(results);
    return finding(ID, Blame.UNKNOWN, at, OptionalDouble.of(sqnr), evidence, advice);
  }

  private static LayerInfo lastLayer(Results results) {
    List<LayerInfo> layers = Lists.transform(results.layers(), Layer::info);
    return layers.reversed().stream()
        .filter(layer -> !OpKind.moves(layer.op()))
        .findFirst()
        .orElse(layers.getLast());
  }

  private static FindingData finding(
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
