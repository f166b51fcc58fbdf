package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Target;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;

@Tag("slow")
class CausesTest {
  private static List<String> causes(List<Finding> findings) {
    return Lists.transform(findings, Finding::cause);
  }

  private static Report onHost(String factory, Recipe recipe, CompareOption... options) {
    return Tools.faulty(factory).quantize(recipe).compare(Tools.HTP, options);
  }

  @ParameterizedTest
  @CsvSource({
    "mask_in_a_buffer, 16, mask-constant, add, RECIPE",
    "mask_in_the_input, 16, mask-constant, add, INPUT",
    "detector, 8, concat-range, cat, RECIPE",
    "dead_channel, 16, bias-overflow, convolution, RECIPE",
    "dead_linear, 16, bias-overflow, linear, RECIPE",
    "quiet_start, 16, clipping, input, RECIPE",
    "massive_channel, 8, activation-outliers, convolution, RECIPE",
    "large_bias, 16, bias-wrap, linear, RECIPE",
    "large_bias_in_a_norm, 16, bias-wrap, native_layer_norm, RECIPE",
    "amplified_weights, 16, weight-rounding, linear, RECIPE",
    "faint_channel, 8, channel-imbalance, convolution, RECIPE"
  })
  void theCauseIsNamedAndItsRecipeRemovesIt(
      String factory, int bits, String cause, String op, Blame blame) {
    Exported model = Tools.faulty(factory);
    Report report = model.quantize(bits == 8 ? Recipe.A8W8 : Recipe.A16W8).compare(Tools.HTP);

    assertThat(causes(report.findings())).containsExactly(cause);
    Finding finding = report.findings().getFirst();
    assertThat(report.layer(finding.layer()).result().info().op()).isEqualTo(op);
    assertThat(finding.blame()).isEqualTo(blame);
    assertThat(finding.recipe().isPresent()).isEqualTo(blame == Blame.RECIPE);
    assertThatThrownBy(report::assertHealthy)
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining(finding.evidence());
    finding.recipe().ifPresent(fixed -> model.quantize(fixed).compare(Tools.HTP).assertHealthy());
  }

  @Test
  void healthyAttentionAndCoarseInputsRaiseNoAlarm() {
    Tools.compare(Tools.faulty("padding_mask"), Recipe.FP16).assertHealthy();
    Tools.compare(Tools.faulty("stock_encoder"), Recipe.A8W8).assertHealthy();
    Tools.compare(Tools.faulty("massive_channel"), Recipe.A16W8).assertHealthy();
  }

  @Test
  void repeatsAreOneFinding() {
    Finding finding = onHost("mask_in_a_buffer", Recipe.A16W8).findings().getFirst();

    assertThat(finding.layers()).hasSize(2);
    assertThat(finding.module()).startsWith("heads.");
    assertThat(finding.source()).startsWith("faults.py:");
    assertThatThrownBy(() -> finding.reproduce("unused"))
        .hasMessageContaining("only a fault of the backend");
  }

  @Test
  void aDestroyedSliceOrChannelCountsThoughTheOutputScoresWell() {
    Report slice = onHost("detector", Recipe.A8W8);
    Report channel = onHost("depthwise", Recipe.A16W8.perChannelConv(false));

    assertThat(List.of(slice, channel)).allMatch(report -> report.results().worstSqnr() > 30);
    assertThat(causes(slice.findings())).containsExactly("concat-range");
    assertThat(causes(channel.findings())).containsExactly("weight-granularity");
    onHost("depthwise", Recipe.A16W8).assertHealthy();
  }

  @Test
  void anOverflowInFp16IsTheRecipesFaultAndNotTheBackends() {
    Report report = Tools.compare(Tools.faulty("large_square"), Recipe.FP16);

    assertThat(Tools.alarms(report)).isNotEmpty();
    assertThat(causes(report.findings())).containsExactly("fp16-overflow");
    assertThat(report.repair().after().results().worstSqnr()).isGreaterThan(50);
  }

  @ParameterizedTest
  @CsvSource({
    "mask_in_a_buffer, 16, mask-constant",
    "detector, 8, concat-range",
    "dead_channel, 16, bias-overflow",
    "large_bias, 16, bias-wrap"
  })
  void whatTheEncodingsShowNeedsNoLowering(String factory, int bits, String cause) {
    Quantized quantized = Tools.faulty(factory).quantize(bits == 8 ? Recipe.A8W8 : Recipe.A16W8);

    Set<String> stages =
        Tools.stagesOf(
            () -> assertThat(causes(quantized.inspect(Tools.HTP))).containsExactly(cause));

    assertThat(stages).contains("inspect").doesNotContain("lower", "run");
  }

  @Test
  void aGoalThatOrdinaryRoundingMissesIsNeverNothingWrong() {
    Report met = onHost("many_roundings", Recipe.A8W8);
    Goal goal = Layerscope.atLeast(met.results().worstSqnr() + 0.1);
    Report missed = onHost("many_roundings", Recipe.A8W8, goal);

    met.assertHealthy();
    Finding finding = Iterables.getOnlyElement(missed.findings());
    assertThat(finding.cause()).isEqualTo("activation-rounding");
    assertThat(finding.layers()).hasSizeGreaterThan(6);
    assertThat(finding.fix())
        .contains("is forecast to raise")
        .endsWith("Try: " + finding.recipe().orElseThrow());
    onHost("many_roundings", finding.recipe().orElseThrow(), goal).assertHealthy();
  }

  @Test
  void aBiasThatServesTwoInputScalesIsNotTheBackendsFault(@TempDir Path folder) throws Exception {
    Exported model = Tools.faulty("one_layer_twice");
    Finding finding = Iterables.getOnlyElement(Tools.compare(model, Recipe.A8W8).findings());

    assertThat(finding.cause()).isEqualTo("shared-bias");
    assertThat(finding.evidence()).contains("one bias serves two input scales");
    Program mended = model.quantize(finding.recipe().orElseThrow()).lower(Tools.HTP);
    Tools.assertFullReport(Tools.compare(mended));
    Tools.assertScriptBuildsTheSame(mended, folder);
  }

  static final List<Arguments> PRUNED =
      List.of(
          arguments("pruned_channel", Recipe.A16W8, Tools.HTP),
          arguments("pruned_rows", Recipe.A16W16.perChannelLinear(), Tools.HTP),
          arguments("pruned_rows", Recipe.A16W4.perChannelLinear(), Tools.HTP),
          arguments("pruned_rows", Recipe.A16W4.blocks(16), Tools.HTP_WITHOUT_LINEARS));

  @ParameterizedTest
  @FieldSource("PRUNED")
  void aPrunedChannelThatHtpCannotRequantizeIsMendedOnTheNpu(
      String factory, Recipe recipe, Target target) {
    Exported model = Tools.faulty(factory);
    Finding finding = Tools.compare(model.quantize(recipe).lower(target)).findings().getFirst();

    assertThat(finding.cause()).isEqualTo("multiplier-underflow");
    assertThat(finding.recipe()).contains(recipe.fitBiases());
    Report mended = Tools.compare(model.quantize(recipe.fitBiases()).lower(target));
    assertThat(Tools.alarms(mended)).isEmpty();
    assertThat(mended.results().worstSqnr()).isGreaterThan(20);
  }

  @Test
  void aConstantThatTheQuantizerGetsWrongIsNamed() {
    Recipe clipping =
        Recipe.A8W8.annotatedBy(Tools.PYTHON_SOURCES.resolve("faults.py") + ":clips_a_weight");
    Finding finding = Iterables.getOnlyElement(onHost("linear", clipping).findings());

    assertThat(finding.cause()).isEqualTo("constant-mismatch");
    assertThat(finding.evidence()).containsPattern("the quantized model has -?0.0635");
  }

  @Test
  void aClippedConstantThatNoSampleReadsHasNoShare() {
    assertThat(onHost("rare_row", Recipe.A8W8).budget().byCause().stringColumn("cause").asList())
        .contains("weight-rounding")
        .doesNotContain("constant-mismatch");
  }

  @ParameterizedTest
  @CsvSource({"scaled_by_a_count, _to_dim_order_copy", "uneven_resize, upsample_nearest2d"})
  void knownFaultsOfTheBackendAreInTheHeadline(String factory, String op) {
    Report report = Tools.compare(Tools.faulty(factory), Recipe.A8W8);

    Finding finding = Iterables.getOnlyElement(report.findings());
    assertThat(report.layer(finding.layer()).result().info().op()).isEqualTo(op);
    assertThat(finding.sqnrAlone().orElseThrow()).isLessThan(20);
    assertThat(report.toString()).contains("It is the backend");
  }

  @Test
  void aReshapeThatIsFoldedIntoItsProducerRaisesNoAlarm() {
    Report report = Tools.compare(Tools.faulty("reshapes_after_dropout"), Recipe.A16W8);

    assertThat(report.layer("aten_view_copy_default_2").result().info().encoding())
        .isNotEqualTo(report.layer("aten_linear_default").result().info().encoding());
    assertThat(Tools.alarms(report)).isEmpty();
    assertThat(Tools.causes(report)).containsExactly("clipping");
  }

  @Test
  void anAlarmAtAReshapeIsNamedAtTheLayerBeforeIt(@TempDir Path folder) throws Exception {
    Report report = Tools.compare(Tools.faulty("flattens_a_mask"), Recipe.A8W8);

    Finding finding = Iterables.getOnlyElement(report.findings());
    assertThat(Tools.alarms(report)).containsExactly("aten_view_copy_default");
    assertThat(finding.layer()).contains("_to_dim_order_copy");
    assertThat(finding.evidence()).contains("the reshape aten_view_copy_default");
    assertThat(Tools.python(folder, finding.reproduce(folder.toString()).toString()))
        .contains("REPRODUCED");
  }

  @Test
  void halfPrecisionThatMissesAGoalHasAFinding() {
    Report report =
        Tools.compare(Tools.faulty("many_roundings"), Recipe.FP16, Layerscope.atLeast(90));

    assertThat(Tools.causes(report)).contains("activation-rounding").doesNotContain("unexplained");
  }

  @Test
  void aDivisorThatRoundsToZeroHasAFiniteCost() {
    Report report = onHost("small_divisor", Recipe.A8W8);

    assertThat(report.findings())
        .isNotEmpty()
        .allMatch(finding -> finding.sqnrAlone().orElseThrow() > -10);
  }

  @Test
  void aBooleanWithAWrongByteIsBlamedAndNotItsReaders(@TempDir Path folder) throws Exception {
    Report report = Tools.compare(Tools.faulty("counts_pixels"), Recipe.A8W8);

    Finding finding = Iterables.getOnlyElement(report.findings());
    assertThat(Tools.alarms(report)).contains("aten_cumsum_default");
    assertThat(finding.evidence()).contains("in place of 1 for True");
    assertThat(Tools.python(folder, finding.reproduce(folder.toString()).toString()))
        .contains("REPRODUCED");
    Report mended = Tools.compare(Tools.faulty("counts_pixels"), finding.recipe().orElseThrow());
    assertThat(mended.results().worstSqnr()).isGreaterThan(40);
    assertThat(mended.toString()).as("a dump that the outputs refute").contains("at little cost");
  }

  @Test
  void aMaskedValueThatExpGetsWrongIsTheBackendsFaultAndNoOutlier() {
    Report report = Tools.compare(Tools.faulty("masked_decay"), Recipe.A16W8);

    assertThat(report.findings())
        .extracting(found -> found.cause() + " " + found.layer())
        .contains("backend-op aten_exp_default");
    assertThat(Tools.causes(report)).containsOnly("backend-op", "mask-constant");
    Report limited = onHost("masked_decay", Recipe.A16W8.limitMasks(32));
    assertThat(limited.layer("aten_where_self").values(Side.FLOAT).toArray()).contains(-32);
    assertThat(limited.results().checks().floatSqnr().orElseThrow())
        .as("the rate is kept")
        .isGreaterThan(100);
  }

  @Test
  void integerOutputsAreJudgedByTheFloatsBeforeThem() {
    Quantized quantized = Tools.export("integers").quantize(Recipe.A8W8);

    assertThat(quantized.compare(Tools.HTP).toString())
        .contains("Nothing wrong: every float output");
    assertThat(quantized.compare(Tools.HTP, Layerscope.atLeast(90)).findings()).isNotEmpty();
  }

  @Test
  void theGoalMayBeATaskMetric() {
    String file = Tools.PYTHON_SOURCES.resolve("faults.py").toString();
    Run run =
        Tools.faulty("quiet_start")
            .quantize(Recipe.A16W8)
            .lower(Tools.HTP)
            .run(Layerscope.emulator());

    Report strict = run.compare(Layerscope.atLeast(0.95, file + ":closeness"));

    assertThat(strict.results().task().orElseThrow().device().orElseThrow()).isBetween(0.2, 0.8);
    assertThat(causes(strict.findings())).containsExactly("clipping");
    assertThat(strict.toString()).contains("0.95 in faults.py:closeness").doesNotContain(file);
    assertThat(strict.repair().after().results().figure()).isGreaterThan(0.95);
    run.compare(Layerscope.atLeast(0.5, "top1")).assertHealthy();
    assertThatThrownBy(() -> run.compare(Layerscope.atLeast(1, file + ":every_error")))
        .hasMessageContaining("It must return one number");
  }

  @Test
  void eachObserverFindsItsOwnRange() {
    Exported model = Tools.faulty("quiet_start");
    ToDoubleFunction<Recipe> step =
        recipe ->
            model
                .quantize(recipe)
                .compare(Tools.HTP)
                .layer("input_1")
                .result()
                .info()
                .encoding()
                .orElseThrow()
                .scale();
    Recipe histogram = Recipe.A8W8.observer(Observer.HISTOGRAM);

    assertThat(step.applyAsDouble(histogram))
        .isGreaterThan(2 * step.applyAsDouble(Recipe.A8W8))
        .isLessThan(step.applyAsDouble(Recipe.A8W8.observer(Observer.MIN_MAX)))
        .as("restored from the cached calibration")
        .isEqualTo(step.applyAsDouble(histogram.onCpu("aten_relu_default")));
  }

  @Test
  void aRecipeThatNamesNoModuleOfTheModelIsRefused() {
    assertThatThrownBy(
            () -> onHost("mask_in_a_buffer", Recipe.A8W8.modules(Recipe.A16W8, "heads.0.qurey")))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContainingAll("heads.0.qurey", "heads.0.query");
  }
}
