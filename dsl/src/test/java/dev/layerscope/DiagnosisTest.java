package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.repair.Workaround;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.FieldSource;

/** Causes and their ranking, on saved runs. {@link CausesTest} tries the recipes by lowering. */
class DiagnosisTest {
  record Expected(String cause, Blame blame, String layer, String evidence, String tries) {}

  private static final List<Expected> EXPECTED =
      List.of(
          new Expected(
              "activation-outliers",
              Blame.RECIPE,
              "aten_convolution_default_2",
              "Values up to 102.3",
              "atenNodes(A16W8"),
          new Expected(
              "activation-rounding",
              Blame.RECIPE,
              "aten_add_tensor_9",
              "rounded as usual",
              "A16W8"),
          new Expected(
              "backend-op", Blame.BACKEND, "aten_log_default", "is the same code", "onCpu("),
          new Expected(
              "bias-overflow",
              Blame.RECIPE,
              "aten_convolution_default",
              "In channel 3 it is 5",
              "fitBiases()"),
          new Expected(
              "bias-wrap",
              Blame.RECIPE,
              "aten_linear_default",
              "is 4, and the quantized model has -4",
              "fitBiases()"),
          new Expected(
              "boundary-type",
              Blame.BACKEND,
              "quantized_decomposed_quantize_per_tensor_default",
              "codes in int32",
              "unsignedCodes()"),
          new Expected(
              "channel-imbalance",
              Blame.RECIPE,
              "aten_convolution_default",
              "such as channel 5",
              "atenNodes(A16W8"),
          new Expected(
              "clipping", Blame.RECIPE, "input_1", "span -3.81 to 4.039", "observer(MIN_MAX)"),
          new Expected(
              "concat-range", Blame.RECIPE, "aten_cat_default", "Slice 1", "atenNodes(A16W8"),
          new Expected(
              "constant-mismatch",
              Blame.RECIPE,
              "aten_linear_default",
              "has -0.0635",
              "fitBiases()"),
          new Expected(
              "encoding-mismatch",
              Blame.BACKEND,
              "aten_convolution_default",
              "gives 1.299 times",
              "onCpu("),
          new Expected(
              "fp16-overflow", Blame.RECIPE, "aten_mul_tensor_1", "fp16 ends at 65504", "onCpu("),
          new Expected(
              "layout-mismatch",
              Blame.BACKEND,
              "aten_permute_copy_default",
              "permuted by [0, 2, 1]",
              "onCpu("),
          new Expected(
              "lost-bias",
              Blame.BACKEND,
              "aten_linear_default",
              "without its bias, it matches",
              "onCpu("),
          new Expected(
              "mask-constant",
              Blame.RECIPE,
              "aten_add_tensor_1",
              "A mask of -65538",
              "limitMasks(64)"),
          new Expected(
              "multiplier-underflow",
              Blame.BACKEND,
              "aten_convolution_default",
              "in 1 of 8 channels. In channel 3",
              "fitBiases()"),
          new Expected(
              "random-model",
              Blame.INPUT,
              "aten_native_dropout_default",
              "draws random numbers",
              ""),
          new Expected(
              "shared-bias",
              Blame.RECIPE,
              "aten_convolution_default_1",
              "adds 10 times the bias",
              "fitBiases()"),
          new Expected(
              "cache-position",
              Blame.INPUT,
              "aten__softmax_default@2",
              "At step 2 (decode), the newest row of the cache is in slot 4",
              ""),
          new Expected(
              "cache-scale",
              Blame.INPUT,
              "aten__softmax_default@2",
              "At step 2 (decode), slot 3 of the cache holds 0.5 times the values",
              ""),
          new Expected(
              "mask-length",
              Blame.INPUT,
              "aten__softmax_default@1",
              "At step 1 (decode), the mask shows 3 slots, and hides slot 2",
              ""),
          new Expected(
              "stuck-position",
              Blame.INPUT,
              "aten_embedding_default_1@2",
              "At step 2 (decode), the token gets the same position",
              ""),
          new Expected(
              "state-encoding",
              Blame.RECIPE,
              "state@1",
              "At step 1 (forward), state is read with the scale",
              ""),
          new Expected(
              "cache-rounding", Blame.RECIPE, "keys@3", "The cache is held in 16 bits", ""),
          new Expected(
              "embedding-rounding",
              Blame.RECIPE,
              "aten_embedding_default@0",
              "one scale for all tokens",
              ""),
          new Expected(
              "head-rounding",
              Blame.RECIPE,
              "aten_linear_default_4@1",
              "8 bits and one scale",
              "perChannelLinear()"),
          new Expected(
              "massive-values",
              Blame.RECIPE,
              "aten_embedding_default_1@0",
              "a range up to 4000",
              "rotate()"),
          new Expected("stale-state", Blame.BACKEND, "b_history@0", "is not its initial value", ""),
          new Expected(
              "weight-granularity",
              Blame.RECIPE,
              "aten_convolution_default",
              "destroys 3 output channels",
              "perChannelConv(true)"),
          new Expected(
              "weight-rounding",
              Blame.RECIPE,
              "aten_linear_default",
              "The weights of 3 layers",
              "atenNodes(A16W16"));

  @Test
  void everyCauseIsTestedHere() {
    assertThat(
            Stream.concat(
                EXPECTED.stream().map(Expected::cause),
                Stream.of("does-not-lower", "unsupported-op")))
        .containsExactlyInAnyOrderElementsOf(Lists.transform(Causes.ALL, Cause::id));
  }

  @ParameterizedTest
  @FieldSource("EXPECTED")
  void theCauseIsTheOnlyFinding(Expected expected) {
    SavedRun run = SavedRun.of(expected.cause());
    Report report = run.compare(Layerscope.atLeast(run == SavedRun.ACTIVATION_ROUNDING ? 33 : 20));

    assertThat(Tools.causes(report)).containsExactly(expected.cause());
    Finding finding = report.findings().getFirst();
    assertThat(finding.blame()).isEqualTo(expected.blame());
    assertThat(finding.layer()).isEqualTo(expected.layer());
    assertThat(finding.evidence()).contains(expected.evidence());
    assertThat(finding.recipe().isEmpty()).isEqualTo(expected.tries().isEmpty());
    finding.recipe().ifPresent(recipe -> assertThat(recipe.toString()).contains(expected.tries()));
  }

  @Test
  void aCacheThatIsWrittenOneSlotEarlyLosesARow() {
    assertThat(SavedRun.CACHE_POSITION_EARLY.compare().findings())
        .singleElement()
        .asString()
        .contains(
            "cache-position",
            "At step 2 (decode), the row that step 1 had in slot 2 has been overwritten");
  }

  @ParameterizedTest
  @CsvSource({"LOST_BIAS_WITH_BLOCKS, lost-bias", "MISCOMPILED_BLOCKS, backend-op"})
  void anyFaultOfALinearWithBlocksIsAvoidedByAConvolution(SavedRun run, String cause) {
    Report report = run.compare();

    assertThat(Tools.causes(report)).containsExactly(cause);
    Finding finding = report.findings().getFirst();
    assertThat(finding.layers()).containsExactly("aten_linear_default");
    assertThat(finding.fix()).contains("linearAsConv()");
    assertThat(finding.recipe()).contains(run.recipe.atenNodes(Recipe.A16W8, "linear"));
    assertThat(report.notes()).noneMatch(note -> note.contains("linearAsConv()"));
  }

  private static List<Recipe> remedies(Report report) {
    return report.data().document().diagnosis().faults().stream()
        .flatMap(finding -> finding.remedies().stream())
        .map(Remedy::recipe)
        .toList();
  }

  @ParameterizedTest
  @EnumSource(
      names = {"FP16_OVERFLOW", "BACKEND_OP", "CLIPPING", "WEIGHT_ROUNDING", "CONCAT_RANGE"})
  void everyRemedyKeepsTheOptionsOfTheRecipe(SavedRun run) {
    Recipe recipe = run.recipe.stateOnCpu().opsOnCpu("erf").foldConstants().rewriteOps("pad");

    assertThat(remedies(run.compareAs(recipe)))
        .isNotEmpty()
        .allSatisfy(
            remedy ->
                assertThat(remedy.toString())
                    .contains(
                        "stateOnCpu()",
                        "opsOnCpu(\"erf\")",
                        "foldConstants()",
                        "rewriteOps(\"pad\")"));
  }

  @Test
  void otherBitsForANodeKeepTheObserverOfItsPart() {
    Recipe recipe = Recipe.A16W8.atenNodes(Recipe.A16W8.observer(Observer.MIN_MAX), "log");

    assertThat(remedies(SavedRun.BACKEND_OP.compareAs(recipe)))
        .contains(Recipe.A16W8.atenNodes(Recipe.A8W8.observer(Observer.MIN_MAX), "log"));
  }

  @Test
  void aRecipeThatDoesNotLowerGetsTheFirstWayRoundThatDoes() {
    List<Layer> layers = SavedRun.BACKEND_OP.compare().results().layers();
    Node.Origin origin =
        SavedRun.BACKEND_OP.withWhatIfs(
            (whatIfs, _) -> whatIfs.network().graph().producer("aten_log_default").origin());
    var obstacle =
        new Obstacle(
            "Cannot lower",
            List.of(
                new Obstacle.Operator(
                    Obstacle.Kind.LOWERING,
                    "aten_log_default",
                    "log",
                    false,
                    origin,
                    "QNN rejects it")),
            "");

    FindingData finding =
        Workaround.find(
                Recipe.A16W8,
                Tools.HTP,
                obstacle,
                recipe -> {
                  if (recipe.options().cpuOps().isEmpty()) {
                    throw obstacle.error("");
                  }
                })
            .orElseThrow()
            .finding(layers);

    assertThat(finding.cause()).isEqualTo("does-not-lower");
    assertThat(finding.at().name()).isEqualTo("aten_log_default");
    assertThat(finding.evidence()).startsWith("A16W8 does not lower").contains("QNN rejects it");
    assertThat(finding.remedies().getFirst().recipe()).isEqualTo(Recipe.A16W8.opsOnCpu("log"));
  }

  @Test
  void theCostliestFindingComesFirstWhereverItIsInTheGraph() {
    Report report = SavedRun.TWO_FAULTS.compare();

    assertThat(Tools.causes(report)).containsExactly("mask-constant", "concat-range");
    assertThat(report.findings())
        .extracting(finding -> finding.sqnrAlone().orElseThrow())
        .isSorted();
    assertThat(report.results().layers())
        .extracting(Layer::name)
        .containsSubsequence(
            report.findings().getLast().layer(), report.findings().getFirst().layer());
  }

  @Test
  void aFaultOfTheRecipeIsAFindingOnlyIfTheGoalIsMissed() {
    SavedRun.ACTIVATION_ROUNDING.compare().assertHealthy();
    SavedRun.ACTIVATION_OUTLIERS.compare(Layerscope.atLeast(10)).assertHealthy();
    assertThat(Tools.causes(SavedRun.ENCODING_MISMATCH.compare(Layerscope.atLeast(10))))
        .as("a fault of the backend always is")
        .containsExactly("encoding-mismatch");
  }
}
