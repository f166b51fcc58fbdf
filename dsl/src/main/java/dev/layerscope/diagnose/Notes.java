package dev.layerscope.diagnose;

import dev.layerscope.api.Checks;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Output;
import dev.layerscope.api.Results;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/** What is worth knowing about a comparison, though it is no finding. */
final class Notes {
  private static final Goal TRUSTED = new Goal(60, Optional.empty());

  private Notes() {}

  static List<String> on(Results results) {
    var notes = new ArrayList<String>();
    Checks checks = results.checks();
    if (fails(checks.floatSqnr())) {
      notes.add(
          "F is only %s from the PyTorch model: export, the quantizer or a pass changed what the graph computes. See program.checkStages()."
              .formatted(Numbers.decibels(checks.floatSqnr().getAsDouble())));
    }
    if (fails(checks.quantizedSqnr())) {
      notes.add(
          "Q is only %s from the converted model: lowering changed a weight, or where values are rounded. Q follows the lowering."
              .formatted(Numbers.decibels(checks.quantizedSqnr().getAsDouble())));
    }
    double undumped = checks.undumpedSqnr().orElse(Double.POSITIVE_INFINITY);
    if (undumped != Double.POSITIVE_INFINITY) {
      notes.add(
          "The program that ships gives other outputs than the one that was looked into: they agree to %s. Exposing a tensor keeps the compiler from fusing across it."
              .formatted(Numbers.decibels(undumped)));
    }
    for (int index = 0; index < results.outputs().size(); index++) {
      Output output = results.outputs().get(index);
      if (!output.judgedBy().isEmpty()
          && output.deviations().overall().filter(found -> found.l1() != 0).isPresent()) {
        notes.add(
            "Output %s holds integers, and some differ from the reference. It is judged by %s, where near ties can flip it."
                .formatted(index, String.join(", ", output.judgedBy())));
      }
    }
    if (!checks.unmatched().isEmpty()) {
      String tensors = Numbers.count(checks.unmatched().size(), "dumped tensor");
      notes.add(
          "%s could not be tied to the graph, such as '%s'."
              .formatted(tensors, checks.unmatched().getFirst()));
    }
    if (results.layers().stream().noneMatch(layer -> layer.info().partition().isPresent())) {
      notes.add("No node was delegated: the whole model runs on the CPU.");
    }
    return List.copyOf(notes);
  }

  private static boolean fails(OptionalDouble sqnr) {
    return sqnr.isPresent() && !TRUSTED.isMetBy(sqnr.getAsDouble());
  }
}
