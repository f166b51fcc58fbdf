package dev.layerscope.report;

import com.google.common.base.Preconditions;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Output;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.Tokens;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * All that the views show of a report.
 *
 * @param recipe the recipe, as DSL
 * @param target the target, as DSL
 * @param hasFloats whether the weights are known as they were before quantization
 * @param details one for each layer
 * @param provenance the inputs, seeds and versions that the results come from
 * @param partitioning what runs on the NPU and what on the CPU, if that is known
 * @param coverage what the samples can show, if that is known
 * @param tokens what a language model picks
 */
public record Document(
    String model,
    String recipe,
    String target,
    Results results,
    Diagnosis diagnosis,
    boolean hasFloats,
    List<LayerDetail> details,
    Provenance provenance,
    Optional<Partitioning> partitioning,
    Optional<Coverage> coverage,
    Optional<Tokens> tokens) {
  public Document {
    int layers = results.layers().size();
    Preconditions.checkArgument(
        details.size() == layers
            && details.stream()
                .flatMap(detail -> detail.inputs().stream())
                .allMatch(input -> input >= 0 && input < layers),
        "the graph does not fit the layers");
  }

  public Document(
      String model,
      String recipe,
      String target,
      Results results,
      Diagnosis diagnosis,
      boolean hasFloats,
      List<LayerDetail> details,
      Provenance provenance) {
    this(
        model,
        recipe,
        target,
        results,
        diagnosis,
        hasFloats,
        details,
        provenance,
        Optional.empty(),
        Optional.empty(),
        Optional.empty());
  }

  public Document withNote(String note) {
    return new Document(
        model,
        recipe,
        target,
        results,
        diagnosis.withNotes(List.of(note)),
        hasFloats,
        details,
        provenance,
        partitioning,
        coverage,
        tokens);
  }

  public List<Layer> layers() {
    return results.layers();
  }

  public List<FindingData> findings() {
    return diagnosis.faults();
  }

  public Goal goal() {
    return diagnosis.goal();
  }

  /** Whether a dump's tensors are only listed, and not compared. */
  public boolean isListing() {
    return results.outputs().isEmpty();
  }

  /** Fails if this report is a listing. {@code view} names what the user asked for. */
  public void requireCompared(String view) {
    if (isListing()) {
      throw new LayerscopeException(
          "Cannot make %s: this report only lists a dump. Its finding says which files a comparison needs."
              .formatted(view));
    }
  }

  public Tokens requireTokens() {
    return tokens.orElseThrow(
        () ->
            new LayerscopeException(
                "This report has no tokens: its model does not go from token to token. For a language model that takes a text in one call, use compare(atLeast(0.9, \"agreement\"))."));
  }

  /** The side that the layers' ranges are of. */
  public Side ranged() {
    return isListing() ? Side.DEVICE : hasFloats ? Side.FLOAT : Side.WEIGHTS;
  }

  public String title() {
    return model + ", " + recipe + ", " + target;
  }

  /** Says how many layers and samples there are, and where they ran. */
  public String subtitle() {
    return "%s, %s, on %s"
        .formatted(
            Numbers.count(results.layers().size(), isListing() ? "tensor" : "layer"),
            Numbers.count(results.samples(), "sample"),
            results.ranOn().description());
  }

  /** Whether a sample is more than one call of {@code forward}. */
  public boolean hasSteps() {
    return results.layers().stream()
        .map(Layer::info)
        .anyMatch(info -> info.step() > 0 || !info.method().equals("forward"));
  }

  public boolean hasDevice() {
    return results.ranOn() != RanOn.HOST;
  }

  public String verdict() {
    return new Verdict(this).headline();
  }

  /** An accuracy in the goal's unit: in dB, or as the task metric's score. */
  public String formatAccuracy(double value) {
    return Diagnosis.format(goal(), value);
  }

  /** The name of a pair of sides in headings, such as F-D. FLOAT stands for the reference. */
  String pair(Side from, Side to) {
    return (from == Side.FLOAT ? results.reference() : from).letter() + "-" + to.letter();
  }

  /** One line for each output. */
  public List<String> outputs() {
    var lines = new ArrayList<String>();
    for (Output output : results.outputs()) {
      lines.add("Output " + lines.size() + stepOf(output) + ": " + describe(output.deviations()));
    }
    return List.copyOf(lines);
  }

  private String stepOf(Output output) {
    return results.layers().stream()
        .map(Layer::info)
        .filter(info -> info.name().equals(output.layer()))
        .findAny()
        .filter(_ -> hasSteps())
        .map(info -> ", of step %s (%s)".formatted(info.step(), info.method()))
        .orElse("");
  }

  String describe(Deviations deviations) {
    var parts = new ArrayList<String>();
    for (Pair pair : Pair.values()) {
      pair.of(deviations)
          .ifPresent(found -> parts.add(pair.name(this) + " " + Numbers.decibels(found.sqnr())));
    }
    deviations
        .worstSample()
        .filter(_ -> results.samples() > 1)
        .map(one -> "worst in sample %s (%s)".formatted(one.index(), Numbers.decibels(one.sqnr())))
        .ifPresent(parts::add);
    return parts.isEmpty() ? "a constant, or empty" : String.join(", ", parts);
  }

  public String checks() {
    Checks checks = results.checks();
    var parts = new ArrayList<String>();
    checks.floatSqnr().ifPresent(sqnr -> parts.add("F " + agreement(sqnr, "PyTorch")));
    checks
        .quantizedSqnr()
        .ifPresent(sqnr -> parts.add("Q " + agreement(sqnr, "the converted model")));
    if (hasDevice()) {
      parts.add(
          "%s of %s dumped tensors matched"
              .formatted(checks.dumped() - checks.unmatched().size(), checks.dumped()));
    }
    checks
        .undumpedSqnr()
        .ifPresent(sqnr -> parts.add("D " + agreement(sqnr, "the program that ships")));
    if (!checks.inferredAxes().isEmpty()) {
      parts.add("the order of their axes is inferred");
    }
    return "Self-check: " + String.join("; ", parts) + ".";
  }

  private static String agreement(double sqnr, String other) {
    return sqnr == Double.POSITIVE_INFINITY
        ? "equals " + other
        : "matches " + other + " to " + Numbers.decibels(sqnr);
  }
}
