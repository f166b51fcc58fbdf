package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.compare.Settings;
import dev.layerscope.forecast.Forecast;
import dev.layerscope.forecast.NodeRecipe;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Weights;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Holds Java's definition of each option of a recipe against the worker's. */
@Tag("slow")
class RecipeOptionTest {
  /**
   * The worker's stages read these themselves, in quantizer_setup.py, quantizing.py and
   * lowering.py.
   */
  private static final Set<RecipeOption> OF_THE_STAGES =
      EnumSet.of(
          RecipeOption.BLOCKS,
          RecipeOption.PARTS,
          RecipeOption.UNQUANTIZED,
          RecipeOption.UNQUANTIZED_OPS,
          RecipeOption.ANNOTATED_BY,
          RecipeOption.QUANTIZER,
          RecipeOption.TRAINING,
          RecipeOption.ON_CPU,
          RecipeOption.OPS_ON_CPU,
          RecipeOption.STATE_ON_CPU);

  private static final Exported MODEL = Tools.export("layered");
  private static final Recipe BASE = Recipe.A16W8;
  private static final List<Recipe> FORECAST =
      List.of(
          Recipe.A8W4,
          BASE.perChannelLinear(),
          BASE.perChannelConv(false),
          BASE.observer(Observer.MIN_MAX),
          BASE.headroom(2),
          BASE.fitBiases(),
          BASE.modules(Recipe.A8W8, "blocks.*.conv"),
          BASE.moduleTypes(Recipe.A16W16, "Linear"),
          BASE.unsignedCodes(),
          BASE.unquantizedOps("hardswish"),
          BASE.unquantized("hardswish"));

  @Test
  void theWorkerHasExactlyJavasOptions() throws Exception {
    String printed =
        Tools.python(
            Path.of("src/main/python"),
            "-c",
            """
        import pkgutil
        from layerscope_worker import transforms
        from layerscope_worker.upstream.qnn_quantizer import ARGUMENTS
        names = [module.name for module in pkgutil.iter_modules(transforms.__path__)]
        keys = [name[0] + name.title().replace("_", "")[1:] for name in names]
        assert len(transforms.of(dict.fromkeys(keys, True))) == len(keys)
        print("keys:", *keys, *ARGUMENTS)
        """);

    assertThat(Splitter.on(' ').split(printed.substring(printed.indexOf("keys: ") + 6).strip()))
        .containsExactlyInAnyOrderElementsOf(
            Sets.complementOf(OF_THE_STAGES).stream().map(RecipeOption::key).toList());
  }

  @Test
  void everyOptionThatIsForecastIsTriedHere() {
    assertThat(
            FORECAST.stream()
                .flatMap(recipe -> RecipeValues.of(recipe.options()).values().keySet().stream()))
        .containsAll(
            Stream.of(RecipeOption.values())
                .filter(option -> option.foreseeable() == RecipeOption.Foreseeable.ALWAYS)
                .toList());
  }

  @ParameterizedTest
  @FieldSource("FORECAST")
  void theForecastHasTheQuantizersEncodings(Recipe recipe) {
    try (var job = new Job(_ -> {});
        Torch torch = Tools.SHARED.torch()) {
      Network real = converted(recipe, job);
      var whatIfs =
          new WhatIfRunner(
              torch,
              converted(BASE, job),
              new Settings(Side.FLOAT, true, List.of(), Optional.empty()));
      GraphEdits forecast =
          Forecast.quick(whatIfs, BASE, MODEL.model().resolve(job).calibration())
              .of(recipe)
              .edits();

      assertThat(Weights.in(real))
          .hasSize(3)
          .allSatisfy(
              weights -> {
                NodeRecipe wanted = NodeRecipe.of(recipe, weights.node());
                assertThat(weights.grid().bits()).isEqualTo(wanted.weightBits());
                assertThat(weights.grid().isPerChannel()).isEqualTo(wanted.perChannel());
              });
      assertThat(
              real.graph()
                  .values()
                  .filter(
                      value -> real.graph().producer(value.name()).kind() == Node.Kind.OPERATOR))
          .hasSizeGreaterThan(4)
          .allSatisfy(
              value -> {
                Encoding found = real.encoding(value).orElseThrow();
                Encoding wanted = encoding(forecast, real.graph(), value.name());
                assertThat(found.bits()).as(value.name()).isEqualTo(wanted.bits());
                assertThat(found.scale())
                    .as(value.name())
                    .isCloseTo(wanted.scale(), Percentage.withPercentage(1));
              });
    }
  }

  /** The result of an unquantized node is rounded as its reader's operand. */
  private static Encoding encoding(GraphEdits forecast, Graph graph, String value) {
    return forecast.tensors().get(value) instanceof TensorEdit.Round(Encoding own)
        ? own
        : forecast.operands().get(new Operand(graph.users(value).getFirst().name(), 0));
  }

  private static Network converted(Recipe recipe, Job job) {
    return Tools.SHARED
        .toolchain()
        .lower(MODEL.quantize(recipe).model().plan(Tools.HTP, job), Plan.Purpose.INSPECTION, job)
        .network();
  }
}
