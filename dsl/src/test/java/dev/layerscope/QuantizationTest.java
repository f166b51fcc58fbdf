package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Expect;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.tensor.Encoding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import tech.tablesaw.api.DoubleColumn;

/** Every option of the quantizer reaches it, and leaves the report whole. */
@Tag("slow")
class QuantizationTest {
  private static final Exported PROJECTION = export("projection");
  private static final Exported WIDE = export("wide");

  @TempDir Path folder;

  private static Exported export(String factory) {
    return Tools.model(Tools.harness(factory)).export();
  }

  private static Encoding encoding(Report report, String layer) {
    return report.layer(layer).result().info().encoding().orElseThrow();
  }

  private static long levels(double[] values, int from, int to) {
    return Arrays.stream(values, from, to).distinct().count();
  }

  static Stream<Arguments> narrowWeights() {
    return Stream.of(
        Arguments.of(Recipe.A16W4, 16, 15),
        Arguments.of(Recipe.A8W4, 8, 15),
        Arguments.of(Recipe.A16W2, 16, 4));
  }

  @ParameterizedTest
  @MethodSource
  void narrowWeights(Recipe recipe, int activationBits, int mostLevels) {
    Report report = Tools.compare(PROJECTION, recipe.perChannelLinear());

    Tools.assertFullReport(report);
    assertThat(encoding(report, "aten_linear_default").bits()).isEqualTo(activationBits);
    double[] weights =
        report.layer("aten_linear_default").constants(Side.QUANTIZED).getFirst().toArray();
    assertThat(levels(weights, 0, 64)).isBetween(mostLevels - 2L, (long) mostLevels);
  }

  @Test
  void halfActivationsWithEightBitWeights() {
    Report report = Tools.compare(PROJECTION, Recipe.FP16W8.perChannelLinear());

    report.assertHealthy();
    assertThat(report.results().checks().unmatched()).isEmpty();
    assertThat(report.results().layers()).allMatch(layer -> layer.info().encoding().isEmpty());
    assertThat(report.layer("aten_linear_default").result().recipeError().weights().orElseThrow())
        .isBetween(40.0, 55.0);
  }

  @Test
  void blocksInAConvolutionAndALinearGiveAFullReport() {
    Report report =
        Tools.compare(WIDE.quantize(Recipe.A16W4.blocks(32)).lower(Tools.HTP_WITHOUT_LINEARS));

    Tools.assertFullReport(report);
    assertThat(report.notes()).noneMatch(note -> note.contains("linearAsConv()"));
    // With the scales of the converted model, and not QNN's rounded ones, this would be tens of
    // steps.
    assertThat(
            report.layer("conv").result().deviceError().orElseThrow().steps().orElseThrow().rms())
        .isLessThan(2);
    assertThat(levels(report.layer("conv").constants(Side.QUANTIZED).getFirst().toArray(), 0, 64))
        .isGreaterThan(15);
    assertThat(
            levels(
                report.layer("linear").constants(Side.QUANTIZED).getFirst().toArray(), 0, 64 * 24))
        .isGreaterThan(15);
    assertThat(
            levels(report.layer("head").constants(Side.QUANTIZED).getFirst().toArray(), 0, 24 * 8))
        .isLessThanOrEqualTo(15);
  }

  @Test
  void aLinearWithBlocksIsWarnedOfThoughNothingIsWrongYet() {
    Report report = WIDE.quantize(Recipe.A16W4.blocks(32)).compare(Tools.HTP);

    assertThat(report.notes())
        .filteredOn(note -> note.contains("linearAsConv()"))
        .singleElement()
        .asString()
        .startsWith("The next lowering of this recipe may be wrong at aten_linear_default. ");
  }

  @Test
  void aRepairMayTakeAllBlocksAwayButNotTrainWideWeights() {
    Recipe promoted = Recipe.A16W4.blocks(64).atenNodes(Recipe.A16W8, "linear");

    assertThat(PROJECTION.quantize(promoted).lower(Tools.HTP).partitions().rowCount()).isOne();
    assertThat(new TargetCapabilities(Tools.HTP, Recipe.A8W8).hasWideWeights()).isTrue();
    assertThat(new TargetCapabilities(Tools.HTP, Recipe.A8W8.trained(1, 0.1)).hasWideWeights())
        .isFalse();
  }

  @Test
  void oneBlockForEachChannel() {
    Program program = PROJECTION.quantize(Recipe.A16W4.blocks(64)).lower(Tools.HTP_WITHOUT_LINEARS);

    Tools.assertFullReport(Tools.compare(program));
  }

  @Test
  void aLostBiasIsNamedWithFixesThatCompile() {
    Exported model = export("forgetful");
    Finding blocks = SavedRun.LOST_BIAS_WITH_BLOCKS.compare().findings().getFirst();
    Finding plain = Iterables.getOnlyElement(Tools.compare(model, Recipe.A16W8).findings());

    assertThat(plain.cause()).isEqualTo("lost-bias");
    assertThat(plain.fix()).contains("leave it on the CPU").doesNotContain("linearAsConv");
    assertThat(
            model.quantize(blocks.recipe().orElseThrow()).lower(Tools.HTP).partitions().rowCount())
        .isOne();
    assertThatThrownBy(() -> Tools.compare(model, Recipe.A16W4.blocks(32).onCpu(blocks.layer())))
        .hasMessageContaining("no CPU kernel for weights in blocks");
  }

  @Test
  void anEmbeddingWithAScaleForEachRow() {
    Report report =
        Tools.compare(
            export("tagger"), Recipe.A16W8.perChannelEmbedding().observer(Observer.HISTOGRAM));

    Tools.assertFullReport(report);
    // Its first row is a hundred times smaller than its last.
    double[] exact = report.layer("embedding").constants(Side.FLOAT).getFirst().toArray();
    double[] rounded = report.layer("embedding").constants(Side.QUANTIZED).getFirst().toArray();
    assertThat(Arrays.copyOf(rounded, 8)).containsExactly(Arrays.copyOf(exact, 8), within(2e-4));
  }

  @Test
  void partsByTypeAndDiscardedOperators() {
    Report report = Tools.compare(WIDE, Recipe.A8W8.moduleTypes(Recipe.A16W8, "Conv2d"));
    Report discarded = Tools.compare(export("tagger"), Recipe.A8W8.unquantizedOps("tanh"));

    Tools.assertFullReport(report);
    assertThat(Stream.of("conv", "linear").map(layer -> encoding(report, layer).bits()))
        .containsExactly(16, 8);
    Tools.assertFullReport(discarded);
    assertThat(discarded.layer("aten_tanh_default").result().info().encoding()).isEmpty();
  }

  @Test
  void symmetricActivationsWorkAtEightBitsAndAreNamedAtSixteen() {
    Report narrow = Tools.compare(PROJECTION, Recipe.A8W8.symmetric());

    Tools.assertFullReport(narrow);
    assertThat(encoding(narrow, "aten_linear_default").zeroPoint()).isEqualTo(128);
    assertThat(
            PROJECTION
                .quantize(Recipe.A16W8.symmetric())
                .compare(Tools.HTP)
                .findings()
                .getFirst()
                .fix())
        .contains("Leave symmetric() out");
  }

  @Test
  void usersAnnotationsAndQuantizersAreRunAndNeverCached() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("mine.py"),
            "import sys\nsys.path.append('%s')\nfrom harness import widen_linear as annotate\n"
                .formatted(Tools.PYTHON_SOURCES));
    Recipe recipe = Recipe.A8W8.annotatedBy(file + ":annotate");
    Report widened = Tools.compare(PROJECTION, recipe);
    Files.writeString(file, "def annotate(module): pass\n");
    Report edited = PROJECTION.quantize(recipe).compare(Tools.HTP);
    Report own =
        PROJECTION
            .quantize(Recipe.A16W8.quantizer(Tools.harness("with_symmetric_activations")))
            .compare(Tools.HTP);

    Tools.assertFullReport(widened);
    assertThat(
            Stream.of(widened, edited, own)
                .map(report -> encoding(report, "aten_linear_default").bits()))
        .containsExactly(16, 8, 8);
    assertThat(encoding(own, "aten_linear_default").zeroPoint()).isEqualTo(128);
  }

  @Test
  void theBuiltInTrainingOfAModelWithBatchNormGivesAFullReport() {
    Program program =
        export("normed")
            .quantize(Recipe.A16W4.perChannelLinear().trained(60, 0.01))
            .lower(Tools.HTP);

    Report report = Tools.compare(program);

    Tools.assertFullReport(report);
    assertThat(report.results().layers())
        .extracting(layer -> layer.info().op())
        .containsExactly("input", "convolution", "tanh", "mean", "linear");
    DoubleColumn losses = program.losses().table().doubleColumn("loss");
    assertThat(losses.size()).isEqualTo(60);
    assertThat(losses.inRange(50, 60).mean()).isLessThan(losses.inRange(0, 2).mean() / 2);
    assertThat(program.losses().plot().getTraces()).hasSize(1);
    // A second lowering starts from the converted model that was kept.
    program.run(Layerscope.emulator()).verify(Expect.close(1e-3, 0)).assertPassed();
  }

  @Test
  void aUsersTrainingChangesFAndTheRangesFollow() {
    Program program =
        PROJECTION
            .quantize(
                Recipe.A8W8.observer(Observer.MIN_MAX).fitBiases().trainedBy(Tools.harness("fit")))
            .lower(Tools.HTP);

    Report report = Tools.compare(program);

    Tools.assertFullReport(report);
    report.assertHealthy();
    DoubleColumn losses = program.losses().table().doubleColumn("loss");
    assertThat(losses.size()).isEqualTo(12);
    assertThat(losses.getDouble(11)).isLessThan(losses.getDouble(0) / 2);
    assertThat(
            Arrays.stream(report.layer("aten_linear_default").values(Side.FLOAT).toArray())
                .average()
                .orElseThrow())
        .isGreaterThan(0.4);
  }

  static Stream<Arguments> misfitsAreExplained() {
    return Stream.of(
        Arguments.of(Recipe.A16W4.blocks(48), "multiple of the block size"),
        Arguments.of(Recipe.A8W8.moduleTypes(Recipe.A16W8, "Conv2D"), "nearest names are Conv2d"),
        Arguments.of(Recipe.A8W8.unquantizedOps("sigmod"), "nearest names are sigmoid"),
        Arguments.of(Recipe.A8W8.quantizer(Tools.harness("no_quantizer")), "returned int"),
        Arguments.of(Recipe.A8W8.annotatedBy("nowhere.py:annotate"), "Cannot find the Python file"),
        Arguments.of(Recipe.A16W16.trained(1, 0.1), "cannot train at 16a16w"),
        Arguments.of(Recipe.A16W4.trained(1, 0.1), "Add perChannelLinear()"),
        Arguments.of(Recipe.A8W8.trained(9, 1e30), "Lower the learning rate"),
        Arguments.of(
            Recipe.A8W8.observer(Observer.HISTOGRAM).trained(1, 0.1),
            "cannot train with a histogram"));
  }

  @ParameterizedTest
  @MethodSource
  void misfitsAreExplained(Recipe recipe, String message) {
    assertThatThrownBy(() -> WIDE.quantize(recipe).compare(Tools.HTP))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aComputedBiasAndARandomOperatorRaiseNoAlarm() {
    Report report = Tools.compare(export("split_bias"), Recipe.A8W8);

    assertThat(Tools.alarms(report)).isEmpty();
    assertThat(report.layer("aten_linear_default").result().deviceError()).isPresent();
    assertThat(report.layer("aten_rand_like_default").result().unmeasured())
        .hasValue("it is random, so no replay can match it");
  }

  @Test
  void anUnroundedOutputAndAMaskThatOverflowsRaiseNoAlarm() {
    Report masked = Tools.compare(export("lowest_mask"), Recipe.A16W8);

    assertThat(Tools.alarms(Tools.compare(export("unbound"), Recipe.A8W8))).isEmpty();
    assertThat(Tools.alarms(masked)).isEmpty();
    assertThat(masked.findings().getFirst().cause()).isEqualTo("mask-constant");
  }

  @Test
  void aFaultThatNeedsItsProducerIsReproducedWithIt() throws Exception {
    Finding finding =
        Tools.compare(export("tanh_after_a_linear"), Recipe.A16W8).findings().getFirst();

    assertThat(finding.layer()).isEqualTo("aten_tanh_default");
    assertThat(Tools.python(folder, finding.reproduce(folder.toString()).toString()))
        .containsSubsequence("Alone, it is right", "REPRODUCED");
  }
}
