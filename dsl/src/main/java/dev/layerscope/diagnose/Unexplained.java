package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.decibels;
import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Results;
import dev.layerscope.compare.Variant;
import dev.layerscope.graph.Node;
import dev.layerscope.io.Bisection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Loss at an output that no cause accounts for. It is never "nothing wrong". */
final class Unexplained {
  private static final String ID = "unexplained";
  private static final int RANKED = 3;
  private static final Layer.NonFinite NONE = new Layer.NonFinite(0, 0);

  private static final double MOST_DB = 6;

  /** The roundings that no finding names, and the SQNR that they leave. */
  record Remainder(Variant roundings, double sqnr) {}

  private Unexplained() {}

  /** The first layer with NaN in the reference, if an output has lost all meaning. */
  static Optional<Layer> firstNan(Results results) {
    return results.layers().stream()
        .filter(layer -> layer.nonFinite().getOrDefault(results.reference(), NONE).nan() > 0)
        .findFirst()
        .filter(_ -> results.worstSqnr() == Double.NEGATIVE_INFINITY);
  }

  static Fault loss(Case study, Goal goal, Remainder remainder, List<Fault> known) {
    Results results = study.results();
    Optional<Layer> nan = firstNan(results);
    if (nan.isPresent()) {
      LayerInfo info = nan.get().info();
      return fault(
          Blame.INPUT,
          info,
          OptionalDouble.empty(),
          "The float model itself holds NaN, first at the %s %s.".formatted(info.op(), info.name()),
          "Mend the sample or the model: no recipe helps.");
    }
    List<Layer> ranked =
        results.layers().stream()
            .filter(
                layer ->
                    layer.recipeError().worst().isPresent()
                        && known.stream().noneMatch(fault -> fault.layers().contains(layer.name())))
            .sorted(Comparator.comparingDouble(layer -> layer.recipeError().worst().getAsDouble()))
            .limit(RANKED)
            .toList();
    String opening =
        known.isEmpty()
            ? "No known cause accounts for missing the goal of " + goal + "."
            : "Without the other findings, the worst output still reaches only "
                + decibels(remainder.sqnr())
                + ".";
    String ranking =
        ranked.isEmpty()
            ? ""
            : ranked.stream()
                .map(layer -> layer.name() + " (" + worstPart(layer.recipeError()) + ")")
                .collect(joining(", ", " The recipe's own error is largest at ", "."));
    Optional<Layer> single = mainLayer(study, remainder);
    return fault(
        Blame.UNKNOWN,
        single.or(() -> ranked.stream().findFirst()).orElse(results.layers().getLast()).info(),
        OptionalDouble.of(remainder.sqnr()),
        opening
            + single
                .map(layer -> " Quantizing " + layer.name() + " alone makes much of that loss.")
                .orElse(" No single layer makes much of that loss.")
            + ranking,
        "report.repair() searches for the modules that need more bits.");
  }

  /** Quantizes ever more of the graph, and tries alone the node with which the loss sets in. */
  private static Optional<Layer> mainLayer(Case study, Remainder remainder) {
    List<Node> nodes = study.graph().nodes();
    Predicate<List<Node>> losesMuch =
        some ->
            study.lab().sqnr(remainder.roundings().at(some), List.of(study.worstSample()))
                < remainder.sqnr() + MOST_DB;
    Node first =
        nodes.get(
            Bisection.first(nodes.size() - 1, last -> losesMuch.test(nodes.subList(0, last + 1))));
    return losesMuch.test(List.of(first))
        ? Optional.of(study.layer(first.outputs().getFirst().name()))
        : Optional.empty();
  }

  /** One hop includes clipping and rounding, so it is named only if they are clearly smaller. */
  private static String worstPart(RecipeError error) {
    double worst = error.worst().orElseThrow();
    return Stream.of(
            Map.entry("weights", error.weights()),
            Map.entry("clipping", error.clipping()),
            Map.entry("rounding", error.rounding()))
        .filter(part -> part.getValue().orElse(Double.POSITIVE_INFINITY) < worst + 1)
        .map(part -> part.getKey() + " " + decibels(part.getValue().getAsDouble()))
        .findFirst()
        .orElse("one hop " + decibels(worst));
  }

  /** Agreement with F is worth nothing if F is not the user's model. */
  static Optional<Fault> changedModel(Results results, Goal goal) {
    return results.checks().floatSqnr().stream()
        .filter(sqnr -> !Diagnosis.isFaithful(results, goal) && firstNan(results).isEmpty())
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
  static Optional<Fault> changedByDumping(Results results, Goal goal) {
    double least = goal.metric().isPresent() ? Diagnosis.DEFAULT_GOAL.least() : goal.least();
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

  private static Fault atOutput(Results results, double sqnr, String evidence, String advice) {
    return fault(
        Blame.UNKNOWN,
        results.layers().getLast().info(),
        OptionalDouble.of(sqnr),
        evidence,
        advice);
  }

  private static Fault fault(
      Blame blame, LayerInfo at, OptionalDouble alone, String evidence, String advice) {
    return new Fault(ID, blame, at, List.of(at.name()), alone, evidence, advice, List.of(), false);
  }
}
