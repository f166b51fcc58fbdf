package dev.layerscope.diagnose;

import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Finding;
import dev.layerscope.api.Output;
import dev.layerscope.api.Results;
import dev.layerscope.io.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * What a comparison's figures amount to.
 *
 * @param findings what is wrong, worst first
 * @param notes what else is worth knowing
 */
public record Diagnosis(List<Finding> findings, List<String> notes) {
  /** The SQNR that every output of every sample must reach. */
  public static final double TARGET_DB = 20;

  private static final double TRUSTED_DB = 60;

  public static Diagnosis of(Results results) {
    List<Finding> backend = BackendOp.find(results);
    var findings = new ArrayList<>(backend);
    Unexplained.find(results, !backend.isEmpty())
        .ifPresent(
            finding -> findings.add(deviceCostsMore(results) ? findings.size() : 0, finding));
    return new Diagnosis(List.copyOf(findings), notes(results));
  }

  /** Whether some output loses more from Q to D than it does from the reference to Q. */
  private static boolean deviceCostsMore(Results results) {
    ToDoubleFunction<Optional<Deviation>> sqnr =
        found -> found.map(Deviation::sqnr).orElse(Double.POSITIVE_INFINITY);
    return results.outputs().stream()
        .map(Output::deviations)
        .anyMatch(
            output ->
                misses(
                    sqnr.applyAsDouble(output.quantizedToDevice()),
                    sqnr.applyAsDouble(output.quantized())));
  }

  public Diagnosis withNote(String note) {
    return new Diagnosis(findings, Stream.concat(notes.stream(), Stream.of(note)).toList());
  }

  private static List<String> notes(Results results) {
    var notes = new ArrayList<String>();
    Checks checks = results.checks();
    if (fails(checks.floatSqnr())) {
      notes.add(
          "F is only %s from the PyTorch model: export, the quantizer or a pass changed what the graph computes."
              .formatted(Numbers.decibels(checks.floatSqnr().getAsDouble())));
    }
    if (fails(checks.quantizedSqnr())) {
      notes.add(
          "Q is only %s from the converted model: lowering changed a weight, or where values are rounded. Q follows the lowering."
              .formatted(Numbers.decibels(checks.quantizedSqnr().getAsDouble())));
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
      notes.add(
          "%s could not be tied to the graph, such as '%s'."
              .formatted(
                  Numbers.count(checks.unmatched().size(), "dumped tensor"),
                  checks.unmatched().getFirst()));
    }
    if (results.layers().stream().noneMatch(layer -> layer.info().partition().isPresent())) {
      notes.add("No node was delegated: the whole model runs on the CPU.");
    }
    return List.copyOf(notes);
  }

  private static boolean fails(OptionalDouble sqnr) {
    return sqnr.isPresent() && misses(sqnr.getAsDouble(), TRUSTED_DB);
  }

  /** NaN misses every target. */
  static boolean misses(double sqnr, double target) {
    return Double.isNaN(sqnr) || sqnr < target;
  }
}
