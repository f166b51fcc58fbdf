package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.io.Json;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tech.tablesaw.api.Table;

/** What LPAI would leave to the CPU, judged without its SDK. */
@Tag("slow")
class LpaiSupportTest {
  private static final Target LPAI = Layerscope.lpai(Soc.SM8850);
  private static final Recipe RECIPE = Recipe.A8W8.observer(Observer.MIN_MAX);
  private static final List<String> THREE =
      List.of(
          "aten_reflection_pad2d_default", "aten_native_group_norm_default", "aten_sin_default");

  @TempDir Path folder;

  private static Exported model(String factory) {
    return Tools.model(Tools.PYTHON_SOURCES.resolve("lpai.py") + ":" + factory).export();
  }

  private static Report rehearse(Exported model, Recipe recipe) {
    return Tools.compare(model.quantize(recipe).lower(LPAI.rehearsal()));
  }

  @Test
  void aPadAGroupNormAndASineAreAllNamed() throws Exception {
    Exported model = model("lacking");
    Report report = rehearse(model, RECIPE);

    Finding finding = Iterables.getOnlyElement(report.findings());
    assertThat(finding.cause()).isEqualTo("unsupported-op");
    assertThat(finding.layers()).isEqualTo(THREE);
    assertThat(finding.evidence())
        .containsPattern("pad in pad \\(lpai.py:\\d+\\): ExecuTorch's lowering fails .*QAIRT 2.49")
        .containsPattern("group_norm in norm \\(lpai.py:\\d+\\); sin in \\(model\\) \\(lpai.py:");
    assertThat(finding.fix()).contains("no exact rewrite of sin", "onCpu(\"aten_sin_default\")");
    assertThat(finding.recipe()).contains(RECIPE.rewriteOps("pad", "group_norm"));
    assertThat(report.toString())
        .contains("do not run on LPAI. Nothing else is wrong", "3 crossings to the CPU");
    Tools.assertSelfChecksPass(report);
    assertThat(Layerscope.open(report.save(folder.resolve("a.scope").toString()).toString()))
        .hasToString(report.toString());
    report.writeJson(folder.resolve("a.json").toString());
    assertThat(Json.read(folder.resolve("a.json")).findValue("crossings").asInt()).isEqualTo(3);
    Tools.assertScriptBuildsTheSame(model.quantize(RECIPE).lower(LPAI.rehearsal()), folder);

    assertThat(rehearse(model, finding.recipe().orElseThrow()).findings())
        .singleElement()
        .satisfies(left -> assertThat(left.layers()).containsExactly("aten_sin_default"));
    assertThat(rehearse(model, RECIPE.onCpu(THREE.toArray(String[]::new))).findings()).isEmpty();
  }

  @Test
  void inspectingAndThePartitionsNameThemWithoutAnSdk() {
    Quantized quantized = model("lacking").quantize(RECIPE);

    List<Finding> findings = quantized.inspect(LPAI);
    Table partitions = quantized.lower(LPAI.rehearsal()).partitions();

    assertThat(Iterables.getOnlyElement(findings).layers()).isEqualTo(THREE);
    assertThat(findings.toString()).contains("the weights take 144 bytes", "3 crossings");
    assertThat(partitions.name()).contains("3 crossings");
    Table lacked = partitions.where(partitions.stringColumn("first node").isIn(THREE));
    assertThat(lacked.stringColumn("module").asList()).containsExactly("pad", "norm", "(model)");
    assertThat(lacked.stringColumn("source").asList())
        .allMatch(line -> line.startsWith("lpai.py:"));
    assertThat(lacked.stringColumn("rewrite").asList())
        .containsExactly("rewriteOps(\"pad\")", "rewriteOps(\"group_norm\")", "");
    assertThat(lacked.stringColumn("reason").getString(2)).contains("sin", "has no rule");
  }

  @Test
  void randomNumbersAreNotToBeComputedAhead() {
    Table partitions = model("noisy").quantize(RECIPE).lower(LPAI.rehearsal()).partitions();

    assertThat(partitions.stringColumn("first node").asList())
        .contains("aten_rand_default", "aten_sin_default");
    assertThat(partitions.stringColumn("rewrite").asList()).containsOnly("");
  }

  @Test
  void theBytesAreThoseOfTheCodes() {
    Exported chain = model("chain");

    Table narrow = chain.quantize(RECIPE).lower(LPAI.rehearsal()).partitions();
    List<Finding> wide = chain.quantize(Recipe.A16W8.observer(Observer.MIN_MAX)).inspect(LPAI);

    // Weights of 16 by 32 and 32 by 4, and 36 biases of 4 bytes. The tanh reads 32 and writes 32.
    assertThat(narrow.longColumn("weight bytes").removeMissing().asList()).containsExactly(784L);
    assertThat(narrow.longColumn("peak activation bytes").removeMissing().asList())
        .containsExactly(64L);
    assertThat(wide).isEmpty();
    assertThat(wide.toString()).contains("take 784 bytes", "at most 128 bytes", "1 crossing ");
  }

  @Test
  void modelsOfWhatLpaiTakesGetNoFinding() {
    assertThat(rehearse(Tools.model("keyword-spotter").export(), Recipe.A8W8).findings()).isEmpty();
    assertThat(rehearse(model("taken"), RECIPE).findings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"neighbours", "residual", "shared"})
  void operatorsOnTheCpuMayStandAnywhere(String factory) {
    Report report = rehearse(model(factory), RECIPE);

    assertThat(Tools.causes(report)).startsWith("unsupported-op").doesNotContain("does-not-lower");
    assertThat(Tools.alarms(report)).isEmpty();
    assertThat(report.results().outputs())
        .allSatisfy(
            output ->
                assertThat(output.deviations().quantizedToDevice().orElseThrow().sqnr())
                    .isGreaterThan(35));
    Tools.assertSelfChecksPass(report);
  }

  @Test
  void aRecipeMayLeaveALayerWithWeightsOnTheCpu() {
    Report report = rehearse(model("lacking"), RECIPE.onCpu("aten_convolution_default_1"));

    assertThat(report.layer("second").result().info().where()).isEqualTo("cpu");
    assertThat(Iterables.getOnlyElement(report.findings()).layers()).isEqualTo(THREE);
    Tools.assertSelfChecksPass(report);
  }

  @ParameterizedTest
  @ValueSource(strings = {"rewritable", "audio"})
  void theRewritesLeaveNothingOnTheCpu(String factory) {
    Exported model = model(factory);
    Finding finding = Iterables.getOnlyElement(model.quantize(RECIPE).inspect(LPAI));

    Report report = rehearse(model, finding.recipe().orElseThrow());

    assertThat(finding.fix()).doesNotContain("no exact rewrite");
    assertThat(report.findings()).isEmpty();
    assertThat(report.toString()).contains("1 partition on the NPU", "1 crossing ");
    Tools.assertSelfChecksPass(report);
  }

  @Test
  void aTransformerWithAPaddingMaskFollowsTheAdviceToItsEnd() throws Exception {
    Exported model = model("masked");
    Finding finding = Iterables.getOnlyElement(rehearse(model, RECIPE).findings());
    Recipe advised = finding.recipe().orElseThrow().onCpu("aten_where_self");

    Report report = rehearse(model, advised);

    assertThat(finding.fix()).contains("onCpu(\"aten_where_self\")", "rewriteOps(\"expand\")");
    assertThat(report.findings()).isEmpty();
    Tools.assertSelfChecksPass(report);
    Tools.assertScriptBuildsTheSame(model.quantize(advised).lower(LPAI.rehearsal()), folder);
  }

  @ParameterizedTest
  @ValueSource(strings = {"gru", "lstm"})
  void aStreamingModelIsRewrittenOntoLpai(String layer) {
    Exported model = Tools.model("streaming-" + layer).export();
    Finding finding = Iterables.getOnlyElement(model.quantize(RECIPE).inspect(LPAI));

    Report report = rehearse(model, finding.recipe().orElseThrow());

    assertThat(finding.evidence()).contains(layer + " in memory (examples.py:");
    assertThat(Tools.causes(report)).doesNotContain("unsupported-op", "does-not-lower");
    assertThat(report.toString())
        .contains("1 crossing ", "0 of 56 answers changed", "taken as state");
    Tools.assertSelfChecksPass(report);
  }

  @Test
  void aRepairStartsFromTheRewrites() {
    Repair repair = rehearse(model("lacking"), RECIPE).repair();

    assertThat(repair.recipe().toString()).contains("rewriteOps(\"group_norm\", \"pad\")");
    assertThat(repair.toString())
        .contains("rewrites what LPAI lacks", "had 3 partitions", "Left: unsupported-op");
  }

  @Test
  void whatNotEvenTheCpuCanRunIsStillNamed() {
    Quantized quantized = model("volume").quantize(RECIPE);

    assertThat(quantized.inspect(LPAI).toString()).contains("conv3d in 0");
    assertThatThrownBy(() -> Tools.compare(quantized.lower(LPAI.rehearsal())))
        .hasMessageContainingAll("aten::convolution", "3-D or 4-D");
  }
}
