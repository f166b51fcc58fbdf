package dev.layerscope.repair;

import com.google.common.collect.Sets;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.api.Results;
import dev.layerscope.compare.Lab;
import dev.layerscope.diagnose.Case;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.diagnose.Forecaster;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Json;
import dev.layerscope.io.Numbers;
import dev.layerscope.toolchain.Plan;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * A recipe's figure on the host, as {@link Forecast} predicts it.
 *
 * @param recipe the one that was asked for, with fitted biases if it needs them
 * @param samples how many the figure is of
 */
public record Preview(Recipe recipe, double figure, int samples) {
  private static final Set<String> FORESEEN =
      Set.of(
          "precision",
          "perChannelLinear",
          "perChannelConv",
          "observer",
          "headroom",
          "fitBiases",
          "parts",
          "unquantized");

  public static Preview of(
      Lab lab,
      Plan plan,
      Recipe recipe,
      List<Sample> samples,
      Results results,
      Diagnosis diagnosis) {
    requireForeseeable(lab.network().graph(), plan.recipe(), recipe);
    Forecast.Prediction prediction =
        new Forecast(
                lab,
                plan.recipe(),
                Sample.spread(plan.calibration(), Tuning.MOST_RANGE_SAMPLES),
                false)
            .of(recipe);
    // A mean of a task metric needs every sample.
    List<Sample> tried =
        diagnosis.goal().metric().isPresent()
            ? samples
            : Stream.concat(
                    Stream.of(samples.get(results.worstSample())),
                    Sample.spread(samples, Tuning.MOST_SAMPLES).stream())
                .distinct()
                .limit(Tuning.MOST_SAMPLES)
                .toList();
    boolean fits =
        prediction.needsFittedBiases()
            || diagnosis.faults().stream().anyMatch(fault -> fault.cause().equals("bias-overflow"));
    return new Preview(
        fits ? recipe.fitBiases() : recipe, lab.measure(prediction.variant(), tried), tried.size());
  }

  /** Forecasts for the findings of a report on {@code making}'s program. */
  public static Forecaster forecaster(Lab lab, Case.Making making) {
    if (making.calibration().isEmpty()) {
      return Forecaster.NONE;
    }
    var forecast =
        new Forecast(
            lab,
            making.recipe(),
            Sample.spread(making.calibration(), Tuning.MOST_RANGE_SAMPLES),
            false);
    return recipe ->
        Optional.of(recipe)
            .filter(
                _ ->
                    Set.of("maskLimit", "unsignedCodes")
                        .containsAll(unforeseen(lab.network().graph(), making.recipe(), recipe)))
            .map(forecast::of)
            .map(
                prediction ->
                    new Forecaster.Prediction(
                        prediction.needsFittedBiases() ? recipe.fitBiases() : recipe,
                        prediction.variant()));
  }

  /** The differences between two recipes that a forecast cannot follow. */
  private static List<String> unforeseen(Graph graph, Recipe from, Recipe to) {
    JsonNode before = Json.tree(from.options());
    var unforeseen = new ArrayList<String>();
    Json.tree(to.options())
        .forEachEntry(
            (option, value) -> {
              if (!FORESEEN.contains(option) && !value.equals(before.path(option))) {
                unforeseen.add(option);
              }
            });
    for (Recipe recipe : List.of(from, to)) {
      Stream.concat(
              Stream.of(recipe.options()),
              recipe.options().parts().stream().map(RecipeOptions.Part::options))
          .filter(
              part ->
                  part.precision().startsWith("fp")
                      || part.blockSize().isPresent()
                      || part.symmetric().orElse(false)
                      || part.perChannelEmbedding().orElse(false)
                      || part.training().isPresent())
          .findAny()
          .ifPresent(_ -> unforeseen.add("fp16, blocks, symmetry, embeddings or training"));
    }
    for (Node node : graph.nodes()) {
      NodeRecipe was = NodeRecipe.of(from, node);
      NodeRecipe wanted = NodeRecipe.of(to, node);
      if (wanted.observer() != was.observer() && wanted.observer() != Observer.MIN_MAX) {
        unforeseen.add("an observer other than MIN_MAX");
      }
      if (was.isFloat() && !wanted.isFloat()) {
        unforeseen.add("quantizing a node that was float");
      }
    }
    return unforeseen;
  }

  private static void requireForeseeable(Graph graph, Recipe from, Recipe to) {
    List<String> unforeseen = unforeseen(graph, from, to);
    if (!unforeseen.isEmpty()) {
      throw new LayerscopeException(
          "A what-if cannot foresee %s: it changes bits, granularity, observer and headroom on the graph that was lowered. Use quantize(%s).compare(target), which takes any recipe."
              .formatted(Numbers.some(unforeseen.stream().distinct().toList()), to));
    }
    for (RecipeOptions.Part part :
        Sets.difference(Set.copyOf(to.options().parts()), Set.copyOf(from.options().parts()))) {
      requireMatch(graph, part.name(), node -> NodeRecipe.matches(part, node));
    }
    for (String name :
        Sets.difference(
            Set.copyOf(to.options().unquantized()), Set.copyOf(from.options().unquantized()))) {
      requireMatch(graph, name, node -> node.origin().atenNode().equals(name));
    }
  }

  private static void requireMatch(Graph graph, String name, Predicate<Node> matches) {
    if (graph.nodes().stream().noneMatch(matches)) {
      throw new LayerscopeException(
          "No layer belongs to '"
              + name
              + "', so the what-if would change nothing. Name a whole path of the column module, or a name of the column aten node.");
    }
  }
}
