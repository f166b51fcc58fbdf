package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import java.util.List;
import java.util.Optional;

/** A model that draws random numbers. No two runs of it agree, so nothing else can be measured. */
public final class RandomModel extends Cause {
  // Chance may take a tenth of the noise that the goal allows.
  private static final double MARGIN_DB = 10;

  public RandomModel() {
    super("random-model", Trait.VOIDS_THE_COMPARISON);
  }

  public Optional<FindingData> find(DiagnosisContext context, Goal goal) {
    List<String> random =
        context.graph().nodes().stream().filter(Node::isRandom).map(Node::result).toList();
    double twice = context.results().checks().floatSqnr().orElse(Double.POSITIVE_INFINITY);
    if (random.isEmpty() || twice >= Diagnosis.leastDecibels(goal) + MARGIN_DB) {
      return Optional.empty();
    }
    String op = context.layer(random.getFirst()).info().op();
    String text =
        OpKind.is(op, OpKind.DROPOUT)
            ? "eval() does not reach a functional dropout. Give it training=self.training."
            : "Pass the random numbers in as an input, or take them out.";
    var advice = new Advice(Blame.INPUT, text, List.of());
    String evidence =
        "The model draws random numbers in this %s, so two runs of it in float agree only to %s."
            .formatted(op, decibels(twice));
    return Optional.of(
        context.finding(
            id(), advice, random.getFirst(), random, Double.POSITIVE_INFINITY, evidence, true));
  }
}
