package dev.layerscope;

import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Seeded recipes. Every precision and every option is drawn once before any is drawn again. */
final class RandomRecipes {
  private static final String FUNCTIONS = Tools.PYTHON_SOURCES.resolve("forecasts.py") + ":";
  private static final List<Recipe> INTEGERS =
      List.of(Recipe.A8W8, Recipe.A8W4, Recipe.A16W8, Recipe.A16W4, Recipe.A16W2, Recipe.A16W16);

  /** Adds an option to a recipe for the model that has these layers. */
  private interface Option extends BiFunction<Recipe, List<LayerInfo>, Recipe> {}

  private final class Draws<T> {
    private final List<T> all;
    private final Deque<T> left = new ArrayDeque<>();

    Draws(List<T> all) {
      this.all = new ArrayList<>(all);
    }

    T next() {
      if (left.isEmpty()) {
        Collections.shuffle(all, random);
        left.addAll(all);
      }
      return left.remove();
    }
  }

  private final Random random;
  private final Draws<Recipe> precisions = new Draws<>(INTEGERS);

  /** A what-if can add these, and take them away. */
  private final Draws<Option> usual =
      new Draws<>(
          List.of(
              (recipe, _) -> recipe.perChannelLinear(),
              (recipe, _) -> recipe.perChannelConv(false),
              (recipe, _) -> recipe.observer(Observer.MIN_MAX),
              (recipe, _) -> recipe.headroom(any(List.of(1.5, 2.0, 16.0))),
              (recipe, _) -> recipe.fitBiases(),
              (recipe, _) -> recipe.unsignedCodes(),
              (recipe, layers) -> recipe.modules(part(), any(layers, LayerInfo::module)),
              (recipe, layers) -> recipe.atenNodes(part(), any(layers, LayerInfo::atenNode))));

  private final List<Option> others =
      List.of(
          (recipe, layers) -> recipe.unquantized(any(layers, LayerInfo::atenNode)),
          (recipe, layers) ->
              recipe.unquantizedOps(any(layers, LayerInfo::atenNode).replaceFirst("_\\d+$", "")),
          (recipe, _) -> recipe.observer(Observer.HISTOGRAM),
          (recipe, _) -> recipe.symmetric(),
          (recipe, _) -> recipe.perChannelEmbedding(),
          (recipe, _) -> recipe.withPrecision(Recipe.A16W4.blocks(16)),
          (recipe, _) -> recipe.withPrecision(Recipe.FP16W8),
          (_, _) -> Recipe.FP16,
          (recipe, _) -> recipe.limitMasks(32),
          (recipe, _) -> recipe.foldConstants(),
          (recipe, _) -> recipe.rotate(),
          (recipe, _) -> recipe.equalize(),
          (recipe, _) -> recipe.tuneRanges(),
          (recipe, _) -> recipe.tuneWeights(),
          (recipe, _) -> recipe.correctBiases(),
          (recipe, _) -> recipe.rewriteOps("stack"),
          (recipe, _) -> recipe.withPrecision(Recipe.A8W8).trained(1, 0.01),
          (recipe, _) -> recipe.annotatedBy(FUNCTIONS + "leaves_all"),
          (recipe, _) -> recipe.quantizer(FUNCTIONS + "same_quantizer"),
          (recipe, layers) -> recipe.onCpu(any(layers, LayerInfo::node)),
          (recipe, layers) -> recipe.opsOnCpu(any(layers, LayerInfo::op)),
          (recipe, _) -> recipe.stateOnCpu());

  private final Draws<Option> unusual = new Draws<>(others);

  RandomRecipes(long seed) {
    random = new Random(seed);
  }

  /** A precision, with no option unless it needs one to lower. */
  Recipe plain() {
    return lowerable(precisions.next());
  }

  /** ExecuTorch lowers 2-bit weights only with a scale for each channel. */
  private static Recipe lowerable(Recipe recipe) {
    return recipe.precision().equals(Recipe.A16W2.precision()) ? recipe.perChannelLinear() : recipe;
  }

  /** {@code base} with other bits, and one to three options that a what-if can change. */
  Recipe usual(Recipe base, Report of) {
    Recipe recipe =
        lowerable((base.isQuantized() ? base : Recipe.A8W8).withPrecision(precisions.next()));
    for (int left = random.nextInt(1, 4); left > 0; left--) {
      recipe = usual.next().apply(recipe, operators(of));
    }
    return recipe;
  }

  /** {@code base} with one of the other options. */
  Recipe unusual(Recipe base, Report of) {
    return unusual.next().apply(base, operators(of));
  }

  /** {@code base} with each of the other options. */
  List<Recipe> everyUnusual(Recipe base, Report of) {
    return others.stream().map(option -> option.apply(base, operators(of))).toList();
  }

  private Recipe part() {
    Recipe bits = lowerable(any(INTEGERS));
    return any(List.of(bits, bits.perChannelLinear(), bits.observer(Observer.MIN_MAX)));
  }

  private static List<LayerInfo> operators(Report report) {
    return report.results().layers().stream()
        .map(Layer::info)
        .filter(info -> info.partition().isPresent() && !info.atenNode().isEmpty())
        .toList();
  }

  /** A model without modules gets a pattern that names none, and so a recipe that is skipped. */
  private String any(List<LayerInfo> layers, Function<LayerInfo, String> name) {
    List<String> names = layers.stream().map(name).filter(one -> !one.equals("(model)")).toList();
    return names.isEmpty() ? "*" : any(names);
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
