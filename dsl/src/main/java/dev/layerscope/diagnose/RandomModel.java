package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.graph.Ops;
import java.util.List;
import java.util.Optional;

/** A model that draws random numbers. No two runs of it agree, so nothing else can be measured. */
final class RandomModel {
  // Chance may take a tenth of the noise that the goal allows.
  private static final double MARGIN_DB = 10;

  private RandomModel() {}

  static Optional<Fault> find(Case study, Goal goal) {
    List<String> random =
        study.graph().nodes().stream()
            .filter(Ops::isRandom)
            .map(node -> node.outputs().getFirst().name())
            .toList();
    double twice = study.results().checks().floatSqnr().orElse(Double.POSITIVE_INFINITY);
    if (random.isEmpty() || twice >= Diagnosis.leastDecibels(goal) + MARGIN_DB) {
      return Optional.empty();
    }
    String op = study.layer(random.getFirst()).info().op();
    return Optional.of(
        study.fault(
            Fault.RANDOM_MODEL,
            new Fix(
                Blame.INPUT,
                op.contains("dropout")
                    ? "eval() does not reach a functional dropout. Give it training=self.training."
                    : "Pass the random numbers in as an input, or take them out.",
                List.of()),
            random.getFirst(),
            random,
            Double.POSITIVE_INFINITY,
            "The model draws random numbers in this %s, so two runs of it in float agree only to %s."
                .formatted(op, decibels(twice)),
            true));
  }
}
