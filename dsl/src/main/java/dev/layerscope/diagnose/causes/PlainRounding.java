package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.decibels;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.RecipeError;
import dev.layerscope.diagnose.causes.Roundings.Part;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.GraphEdits;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;

/**
 * Ordinary rounding, of the weights or of the activations, that no other cause explains. No layer
 * shows a sign of it, so its layers are found by what they do to the outputs.
 */
public final class PlainRounding extends Cause {
  static final PlainRounding WEIGHTS =
      new PlainRounding("weight-rounding", Roundings.Kind.CONSTANT);
  static final PlainRounding ACTIVATIONS =
      new PlainRounding("activation-rounding", Roundings.Kind.ROUNDING);

  private static final int STRETCHES = 6;
  private static final double MOST = 0.8;

  private final Roundings.Kind kind;

  private PlainRounding(String id, Roundings.Kind kind) {
    super(id);
    this.kind = kind;
  }

  @Override
  public Optional<Roundings.Kind> remainingRoundings() {
    return Optional.of(kind);
  }

  /** The finding about {@code parts}, which are in graph order and alone leave {@code alone} dB. */
  public FindingData finding(
      DiagnosisContext context, Roundings roundings, List<Part> parts, double alone) {
    Map<String, List<Part>> byValue =
        parts.stream().collect(groupingBy(roundings::valueOf, LinkedHashMap::new, toList()));
    List<List<Part>> layers = List.copyOf(byValue.values());
    List<Stretch> stretches = stretches(context, roundings, layers);
    List<String> values =
        mostOfTheNoise(stretches).stream().map(own -> roundings.valueOf(own.getFirst())).toList();
    Stretch costliest = stretches.getFirst();
    while (costliest.layers().size() > 1) {
      costliest = stretches(context, roundings, costliest.layers()).getFirst();
    }
    String top = roundings.valueOf(costliest.layers().getFirst().getFirst());
    List<String> inOrder = context.values().filter(Set.copyOf(values)::contains).toList();
    Advice advice =
        kind == Roundings.Kind.CONSTANT
            ? weightsAdvice(context, inOrder)
            : activationsAdvice(context, inOrder);
    String evidence = evidence(context, top, layers.size(), costliest.sqnr());
    return context.finding(id(), advice, top, inOrder, alone, evidence, false);
  }

  /** Layers that follow one another, and the worst sample's SQNR if only they are rounded. */
  private record Stretch(List<List<Part>> layers, double sqnr) {
    double noise() {
      return Math.pow(10, -Math.max(sqnr, -150) / 10);
    }
  }

  /** Divides the layers into a few stretches, and returns the costliest first. */
  private static List<Stretch> stretches(
      DiagnosisContext context, Roundings roundings, List<List<Part>> layers) {
    var stretches = new ArrayList<Stretch>();
    for (List<List<Part>> some : Lists.partition(layers, Math.ceilDiv(layers.size(), STRETCHES))) {
      GraphEdits edits = roundings.only(some.stream().flatMap(List::stream).collect(toSet()));
      double sqnr = context.whatIfs().sqnr(edits, List.of(context.worstSample()));
      stretches.add(new Stretch(some, sqnr));
    }
    stretches.sort(Comparator.comparingDouble(Stretch::sqnr));
    return stretches;
  }

  private static List<List<Part>> mostOfTheNoise(List<Stretch> stretches) {
    double left = MOST * stretches.stream().mapToDouble(Stretch::noise).sum();
    var layers = new ArrayList<List<Part>>();
    for (Stretch stretch : stretches) {
      if (left > 0 || layers.isEmpty()) {
        layers.addAll(stretch.layers());
      }
      left -= stretch.noise();
    }
    return layers;
  }

  private String evidence(DiagnosisContext context, String top, int count, double topAlone) {
    RecipeError error = context.layer(top).recipeError();
    OptionalDouble own = kind == Roundings.Kind.CONSTANT ? error.weights() : error.rounding();
    return "The %s of %s are rounded as usual, and the errors add up. This layer costs the most: %sby itself it leaves the worst output at %s%s."
        .formatted(
            kind == Roundings.Kind.CONSTANT ? "weights" : "results",
            Numbers.count(count, "layer"),
            own.isPresent() ? "it scores " + decibels(own.getAsDouble()) + ", and " : "",
            decibels(topAlone),
            own.orElse(topAlone) > topAlone + 6 ? ", so later layers amplify its error" : "");
  }

  private static Advice weightsAdvice(DiagnosisContext context, List<String> values) {
    var finer =
        new Advice(
            Blame.RECIPE,
            "These weights need finer steps.",
            Remedies.finerWeights(context, values));
    return new TuningAdvice(context, finer).forWeights(values);
  }

  private static Advice activationsAdvice(DiagnosisContext context, List<String> values) {
    List<Remedy> wider = Remedies.wider(context, Set.copyOf(values));
    return wider.isEmpty()
        ? new Advice(
            Blame.RECIPE,
            "These activations have as many bits as the NPU offers. Leave them on the CPU, in float.",
            Remedies.inFloat(context, values))
        : new Advice(Blame.RECIPE, "These activations need 16 bits.", wider);
  }
}
