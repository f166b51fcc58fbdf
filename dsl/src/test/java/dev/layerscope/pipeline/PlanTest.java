package dev.layerscope.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Streams;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Json;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each part of a plan is changed in turn, and no two plans may share a key. */
class PlanTest {
  private static final Target HTP = Target.of(Backend.HTP, Soc.SM8850);
  private static final Target LPAI = Target.of(Backend.LPAI, Soc.SM8850);
  private static final Recipe BASE = Recipe.A16W4;
  private static final Plan PLAN = new Plan(model("one"), BASE, samples("a", "b"), HTP);
  private static final String CODE = "src/test/python/harness.py:";

  private static final List<Recipe> RECIPES =
      List.of(
          BASE,
          Recipe.A16W8,
          Recipe.FP16,
          BASE.perChannelLinear(),
          BASE.perChannelConv(false),
          BASE.perChannelEmbedding(),
          BASE.symmetric(),
          BASE.blocks(16),
          BASE.blocks(32),
          BASE.observer(Observer.MIN_MAX),
          BASE.observer(Observer.HISTOGRAM),
          BASE.headroom(2),
          BASE.headroom(3),
          BASE.limitMasks(64),
          BASE.limitMasks(32),
          BASE.fitBiases(),
          BASE.unsignedCodes(),
          BASE.modules(Recipe.A8W8, "a"),
          BASE.modules(Recipe.A8W8, "b"),
          BASE.modules(Recipe.A16W8, "a"),
          BASE.moduleTypes(Recipe.A8W8, "a"),
          BASE.atenNodes(Recipe.A8W8, "a"),
          BASE.unquantized("a"),
          BASE.unquantizedOps("a"),
          BASE.onCpu("a"),
          BASE.opsOnCpu("a"),
          BASE.stateOnCpu(),
          BASE.annotatedBy(CODE + "f"),
          BASE.quantizer(CODE + "f"),
          BASE.trainedBy(CODE + "f"),
          BASE.foldConstants(),
          BASE.rewriteOps("pad"),
          BASE.equalize(),
          BASE.tuneRanges(),
          BASE.tuneWeights(),
          BASE.correctBiases(),
          BASE.trained(1, 0.1),
          BASE.trained(2, 0.1),
          BASE.trained(1, 0.2));

  private static ExportedModel model(String key) {
    return model(key, false);
  }

  private static ExportedModel model(String key, boolean stock) {
    return new ExportedModel(
        key,
        Path.of(""),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        Map.of(),
        0,
        "",
        Optional.empty(),
        false,
        stock);
  }

  private static List<Sample> samples(String... digests) {
    return Stream.of(digests).map(digest -> new Sample(List.of(), digest)).toList();
  }

  @Test
  void theRecipesHereChangeEveryOption() {
    for (String option : Json.tree(BASE.options()).propertyNames()) {
      assertThat(RECIPES.stream().map(recipe -> Json.tree(recipe.options()).get(option)).distinct())
          .as(option)
          .hasSizeGreaterThan(1);
    }
  }

  @Test
  void onlyAStockLanguageModelWithBlocksGetsConvolutionsUnasked() {
    Recipe blocks = Recipe.A16W4.blocks(16);

    assertThat(getsConvolutions(true, blocks, HTP)).isTrue();
    assertThat(getsConvolutions(true, Recipe.A16W8.modules(blocks, "mlp"), HTP)).isTrue();
    assertThat(getsConvolutions(true, Recipe.A16W4, HTP)).isFalse();
    assertThat(getsConvolutions(false, blocks, HTP)).isFalse();
    assertThat(
            getsConvolutions(true, blocks, HTP.with(Lowering.withoutPass("ConvertLinearToConv2d"))))
        .isFalse();
  }

  private static boolean getsConvolutions(boolean stock, Recipe recipe, Target target) {
    var plan = new Plan(model("one", stock), recipe, samples("a"), target);
    return plan.loweringRequest(Plan.Purpose.PLAIN).choices().linearAsConv();
  }

  @Test
  void everyPartDecidesTheKey() {
    Stream<Target> targets =
        Stream.concat(
            Stream.of(
                Target.of(Backend.HTP, Soc.SM8650),
                LPAI,
                LPAI.rehearsal(),
                LPAI.fps(7),
                LPAI.ftrtRatio(7),
                LPAI.nonRealTime(),
                LPAI.hardAffinity(),
                LPAI.cores(1)),
            Stream.of(
                    Lowering.split(2),
                    Lowering.split(3),
                    Lowering.linearAsConv(),
                    Lowering.integerIo(),
                    Lowering.pass("A"),
                    Lowering.withoutPass("A"),
                    Lowering.pass("A", "b", 1),
                    Lowering.pass("A", "b", 2),
                    Lowering.onlinePrepare(),
                    Lowering.sharedBuffers())
                .map(HTP::with));
    List<Plan> plans =
        Streams.concat(
                RECIPES.stream().map(PLAN::with),
                targets.map(target -> new Plan(PLAN.model(), BASE, PLAN.calibration(), target)),
                Stream.of(samples("a"), samples("b", "a"), samples("a", "c"), samples("ab"))
                    .map(calibration -> new Plan(PLAN.model(), BASE, calibration, HTP)),
                Stream.of(
                        new BuildMode(Environment.ADSP, Optional.empty()),
                        new BuildMode(Environment.X86, Optional.of(List.of("a"))),
                        new BuildMode(Environment.X86, Optional.of(List.of("b"))))
                    .map(PLAN::with),
                Stream.of(new Plan(model("other"), BASE, PLAN.calibration(), HTP)))
            .toList();

    assertThat(
            plans.stream()
                .collect(Collectors.groupingBy(plan -> plan.key(Plan.Purpose.DUMP)))
                .values())
        .allSatisfy(same -> assertThat(same).hasSize(1));
    assertThat(Stream.of(Plan.Purpose.values()).map(PLAN::key)).doesNotHaveDuplicates();
    assertThat(new Plan(model("one"), Recipe.A16W4, samples("a", "b"), HTP).key(Plan.Purpose.DUMP))
        .isEqualTo(PLAN.key(Plan.Purpose.DUMP));
  }
}
