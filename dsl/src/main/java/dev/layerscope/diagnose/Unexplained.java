package dev.layerscope.diagnose;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Finding;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Output;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Results;
import dev.layerscope.io.Numbers;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Loss at an output that no other cause accounts for. It is never "nothing wrong". */
final class Unexplained {
  private static final int RANKED = 3;
  private static final Layer.NonFinite NONE = new Layer.NonFinite(0, 0);

  private record Judged(String what, String layer, Deviations deviations) {
    double sqnr() {
      return deviations
          .worstSample()
          .map(Deviations.WorstSample::sqnr)
          .orElse(Double.POSITIVE_INFINITY);
    }

    boolean missesOnHost() {
      return deviations
          .quantized()
          .filter(q -> Diagnosis.misses(q.sqnr(), Diagnosis.TARGET_DB))
          .isPresent();
    }
  }

  private Unexplained() {}

  static Optional<Finding> find(Results results, boolean backendAtFault) {
    Map<String, Layer> layers = Maps.uniqueIndex(results.layers(), Layer::name);
    return judged(results, layers)
        .filter(output -> Diagnosis.misses(output.sqnr(), Diagnosis.TARGET_DB))
        .filter(output -> output.missesOnHost() || !backendAtFault)
        .min(Comparator.comparingDouble(Judged::sqnr))
        .map(output -> missedTarget(results, output))
        .or(() -> changedModel(results));
  }

  private static Stream<Judged> judged(Results results, Map<String, Layer> layers) {
    return IntStream.range(0, results.outputs().size())
        .boxed()
        .flatMap(
            index -> {
              Output output = results.outputs().get(index);
              return output.judgedBy().isEmpty()
                  ? Stream.of(new Judged("Output " + index, output.layer(), output.deviations()))
                  : output.judgedBy().stream()
                      .map(
                          name ->
                              new Judged(
                                  "The layer %s, from which output %s is computed,"
                                      .formatted(name, index),
                                  name,
                                  requireNonNull(layers.get(name)).deviations()));
            });
  }

  private static Finding missedTarget(Results results, Judged output) {
    var evidence =
        new StringBuilder(
            "%s reaches %s%s, under the target of %s."
                .formatted(
                    output.what(),
                    Numbers.decibels(output.sqnr()),
                    results.samples() > 1
                        ? " on sample " + output.deviations().worstSample().orElseThrow().index()
                        : "",
                    Numbers.decibels(Diagnosis.TARGET_DB)));
    Optional<Layer> firstNan =
        results.layers().stream()
            .filter(layer -> layer.nonFinite().getOrDefault(results.reference(), NONE).nan() > 0)
            .findFirst();
    if (firstNan.isPresent()) {
      LayerInfo info = firstNan.get().info();
      evidence
          .append(" The float model itself holds NaN, first at the ")
          .append(info.op())
          .append(' ')
          .append(info.name())
          .append('.');
      return new Finding(
          "unexplained",
          info.name(),
          info.module(),
          evidence.toString(),
          "Mend the sample or the model: no recipe helps.");
    }
    if (output.missesOnHost() && output.deviations().device().isPresent()) {
      evidence.append(
          " The recipe alone, on the host, gives "
              + Numbers.decibels(output.deviations().quantized().orElseThrow().sqnr())
              + ".");
    }
    List<Layer> ranked =
        results.layers().stream()
            .filter(layer -> layer.recipeError().worst().isPresent())
            .sorted(Comparator.comparingDouble(layer -> layer.recipeError().worst().getAsDouble()))
            .limit(RANKED)
            .toList();
    if (!ranked.isEmpty()) {
      evidence.append(
          ranked.stream()
              .map(layer -> layer.name() + " (" + worstPart(layer.recipeError()) + ")")
              .collect(joining(", ", " The recipe's own error is largest at ", ".")));
    }
    Optional<LayerInfo> first = ranked.stream().findFirst().map(Layer::info);
    return new Finding(
        "unexplained",
        first.map(LayerInfo::name).orElse(output.layer()),
        first.map(LayerInfo::module).orElse(""),
        evidence.toString(),
        "Look at the weights, rounding, clipping and one-hop columns of report.worst(10).");
  }

  /** One hop includes clipping and rounding, so it is named only if they are clearly smaller. */
  private static String worstPart(RecipeError error) {
    double worst = error.worst().orElseThrow();
    return Stream.of(
            Map.entry("weights", error.weights()),
            Map.entry("clipping", error.clipping()),
            Map.entry("rounding", error.rounding()))
        .filter(part -> part.getValue().orElse(Double.POSITIVE_INFINITY) < worst + 1)
        .map(part -> part.getKey() + " " + Numbers.decibels(part.getValue().getAsDouble()))
        .findFirst()
        .orElse("one hop " + Numbers.decibels(worst));
  }

  /** Agreement with F is worth nothing if F is not the user's model. */
  private static Optional<Finding> changedModel(Results results) {
    return results.checks().floatSqnr().stream()
        .filter(sqnr -> Diagnosis.misses(sqnr, Diagnosis.TARGET_DB))
        .mapToObj(
            sqnr ->
                new Finding(
                    "unexplained",
                    results.outputs().getFirst().layer(),
                    "",
                    "Before any rounding, the lowered graph is only "
                        + Numbers.decibels(sqnr)
                        + " from the PyTorch model.",
                    "Check that the model is deterministic, gives no NaN, and gives the same after torch.export."))
        .findFirst();
  }
}
