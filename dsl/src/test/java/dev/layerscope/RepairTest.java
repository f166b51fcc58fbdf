package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tech.tablesaw.api.Table;
import tools.jackson.databind.JsonNode;

@Tag("slow")
class RepairTest {
  @TempDir Path folder;

  @Test
  @Tag("large")
  void minilmIsRepaired() {
    Report report = Tools.compare(Tools.model("minilm").export(), Recipe.A16W8);

    Repair repair = report.repair();

    assertThat(report.results().worstSqnr()).isLessThan(15);
    assertThat(repair.after().results().worstSqnr()).isGreaterThan(30);
    assertThat(repair.recipe().options().parts()).hasSizeLessThanOrEqualTo(6);
  }

  @Test
  void onlyTheModulesThatNeedBitsGetThem() throws Exception {
    Repair repair = Tools.compare(Tools.faulty("massive_behind_a_clamp"), Recipe.A8W8).repair();

    assertThat(repair.before().results().worstSqnr()).isLessThan(20);
    assertThat(repair.reached()).isTrue();
    assertThat(repair.recipe())
        .asString()
        .startsWith("A8W8")
        .endsWith(".modules(A16W8, \"2\", \"3\", \"4\")");
    Table curve = repair.curve();
    assertThat(curve.doubleColumn("relative bytes").asList()).isSorted().startsWith(1.0);
    assertThat(
            curve
                .where(curve.stringColumn("chosen").isEqualTo("chosen"))
                .doubleColumn("worst output dB")
                .get(0))
        .as("the forecast")
        .isCloseTo(repair.after().results().worstSqnr(), within(2.0));
    assertThat(repair.plot().getTraces()).hasSize(3);
    Tools.assertScriptBuildsTheSame(repair.program(), folder);
  }

  @Test
  void aRecipeThatIsWorseOnTheReportsSamplesIsGivenUp() {
    Repair repair =
        Tools.faulty("unseen_loudness").quantize(Recipe.A8W8).compare(Tools.HTP).repair();

    assertThat(repair.recipe()).isEqualTo(Recipe.A8W8);
    assertThat(repair.after().results().worstSqnr())
        .isEqualTo(repair.before().results().worstSqnr());
    assertThat(repair.reached()).isFalse();
    assertThat(repair.toString())
        .contains(
            "Out of reach",
            "Left: clipping",
            "Calibrate on more samples like",
            "A8W8.equalize(), gives only");
    assertThat(repair.after().findings().getFirst().blame()).isEqualTo(Blame.INPUT);
  }

  @ParameterizedTest
  @CsvSource({"loud_before_relu, activation-outliers", "sliced_concat, concat-range"})
  void foldedRelusAndSlicesArePromotedWithTheirNeighbours(String factory, String cause) {
    Repair repair = Tools.compare(Tools.faulty(factory), Recipe.A8W8).repair();

    assertThat(repair.before().findings().getFirst().cause()).isEqualTo(cause);
    assertThat(repair.reached()).isTrue();
    assertThat(repair.toString()).doesNotContain("Tried and dropped");
    Recipe advised = repair.before().findings().getFirst().recipe().orElseThrow();
    assertThat(Tools.compare(Tools.faulty(factory), advised).results().worstSqnr())
        .isGreaterThan(25);
  }

  @Test
  void aFixThatCostsNothingComesBeforeMoreBits() {
    Repair repair =
        Tools.faulty("massive_channel").quantize(Recipe.A8W8).compare(Tools.HTP).repair();

    assertThat(repair.reached()).isTrue();
    assertThat(repair.recipe()).isEqualTo(Recipe.A8W8.equalize());
  }

  @Test
  void tablesAndPlainMatricesKeepEightBitsBesideWideActivations() {
    Repair repair =
        Tools.compare(TuningTest.export("tokens"), Recipe.A8W8)
            .repair(Layerscope.atLeast(38), Layerscope.limits().maxWeightBits(8).noCpu());

    assertThat(repair.reached()).isTrue();
    assertThat(repair.recipe().toString()).contains("A16W8", "perChannelEmbedding", "addmm");
    repair.writeJson(folder + "/r.json");
    assertThat(Json.read(folder.resolve("r.json")).at("/repaired/notes").toString())
        .doesNotContain("dropped");
    double[] bytes = repair.summary().numberColumn("program bytes").asDoubleArray();
    assertThat(bytes[1]).isLessThan(1.2 * bytes[0]).isEqualTo((double) shippedBytes(repair));
  }

  @Test
  void theProgramThatShipsStaysWithinItsBytes() {
    Report report = Tools.compare(TuningTest.export("tokens"), Recipe.A8W8);
    Repair unlimited = report.repair(Layerscope.atLeast(60));
    long most = shippedBytes(unlimited) * 3 / 4;

    Repair limited = report.repair(Layerscope.atLeast(60), Layerscope.limits().maxBytes(most));

    assertThat(unlimited.reached()).isTrue();
    assertThat(shippedBytes(limited)).isLessThanOrEqualTo(most);
    assertThat(limited.after().results().worstSqnr())
        .isGreaterThan(report.results().worstSqnr() + 3);
    assertThat(limited.toString()).contains("Out of reach", "Ruled out by maxBytes(" + most + ")");
  }

  private long shippedBytes(Repair repair) {
    return repair.program().writePte(folder + "/p.pte").toFile().length();
  }

  @Test
  void aRepairWithNoTimeKeepsItsRecipeAndSaysWhy() {
    Report report = Tools.faulty("massive_channel").quantize(Recipe.A8W8).compare(Tools.HTP);

    Repair repair = report.repair(Layerscope.limits().minutes(1e-9));

    assertThat(repair.recipe()).isEqualTo(Recipe.A8W8);
    assertThat(repair.toString()).contains("Out of reach", "The time ran out");
  }

  @Test
  void theOperatorsInsideAttentionArePromoted() {
    Repair repair = Tools.compare(TuningTest.export("sharp_attention"), Recipe.A8W8).repair();

    assertThat(repair.before().results().worstSqnr()).isLessThan(25);
    assertThat(repair.reached()).isTrue();
    assertThat(repair.recipe().toString()).startsWith("A8W8").contains("A16W8");
    assertThat(
            repair
                .after()
                .layer("aten__softmax_default")
                .result()
                .info()
                .encoding()
                .orElseThrow()
                .bits())
        .isEqualTo(16);
  }

  @Test
  void aTaskMetricIsTheGoalOfTheTrialsToo() {
    Repair repair =
        Tools.faulty("amplified_weights")
            .quantize(Recipe.A8W8)
            .compare(Tools.HTP)
            .repair(Layerscope.atLeast(0.9, "top1"));

    assertThat(repair.before().results().figure()).isLessThan(0.9);
    assertThat(repair.reached()).isTrue();
  }

  @Test
  void aHealthyProgramIsLeftAlone() {
    Repair repair = Tools.compare(Tools.model("simple").export(), Recipe.A8W8).repair();

    assertThat(repair.recipe()).isEqualTo(Recipe.A8W8);
    assertThat(repair.toString()).contains("Nothing to repair");
  }

  @ParameterizedTest
  @CsvSource({
    "mask_in_a_buffer, limitMasks",
    "dead_channel, fitBiases",
    "varying_loudness, tuneRanges"
  })
  void scriptsCarryWhatExecutorchLacks(String factory, String method) throws Exception {
    Repair repair = Tools.compare(Tools.faulty(factory), Recipe.A16W8).repair();

    assertThat(repair.reached()).isTrue();
    assertThat(repair.recipe().toString()).contains(method);
    Tools.assertScriptBuildsTheSame(repair.program(), folder);
  }

  @Test
  void aBiasThatOverflowsWithTheNewBitsIsFittedThoughThatGainsNothing() {
    Report report = Tools.compare(Tools.faulty("silent_channel"), Recipe.A8W8);
    Repair repair = report.repair(Layerscope.atLeast(45));

    assertThat(report.findings()).isEmpty();
    assertThat(repair.recipe().toString()).startsWith("A16W8").contains("fitBiases()");
    assertThat(repair.after().findings()).isEmpty();
  }

  @Test
  void lpaisBoundaryIsNamedAndRepaired() throws Exception {
    Report report =
        Tools.model("simple")
            .export()
            .quantize(Recipe.A16W8)
            .lower(Layerscope.lpai(Soc.SM8850).rehearsal())
            .run(Layerscope.emulator())
            .compare();

    Repair repair = report.repair();

    assertThat(report.findings()).extracting(Finding::cause).containsExactly("boundary-type");
    assertThat(report.toString()).contains("LPAI rehearsal");
    assertThat(Tools.alarms(report))
        .hasSize(3)
        .allMatch(name -> name.contains("dequantize_per_tensor"));
    assertThat(repair.recipe()).isEqualTo(Recipe.A16W8.unsignedCodes());
    repair.after().assertHealthy();
    Tools.assertScriptBuildsTheSame(repair.program(), folder);
    assertThat(
            Tools.python(
                folder, report.findings().getFirst().reproduce(folder.toString()).toString()))
        .contains("REPRODUCED");
  }

  @Test
  void lpaiIsOfferedNoWideWeightsAndNoWeightsOnTheCpu() {
    Repair repair =
        Tools.faulty("massive_channel")
            .quantize(Recipe.A8W8)
            .compare(Layerscope.lpai(Soc.SM8850).rehearsal())
            .repair(Layerscope.atLeast(70));

    assertThat(repair.reached()).isFalse();
    assertThat(repair.recipe().toString())
        .contains("A16W8", "unsignedCodes")
        .doesNotContain("A16W16", "onCpu");
    assertThat(repair.toString())
        .contains(
            "Tried on held-out calibration samples: 8a8w", "What limits it is weight-rounding");
  }

  @ParameterizedTest
  @CsvSource({"log_inside, 16, aten_log_default", "pool_inside, 8, aten_avg_pool2d_default"})
  void faultsOfTheBackendAreReproducedDiffedAndAvoided(String factory, int bits, String layer)
      throws Exception {
    Quantized quantized = Tools.faulty(factory).quantize(bits == 8 ? Recipe.A8W8 : Recipe.A16W8);
    Report report = quantized.lower(Tools.HTP).run(Layerscope.emulator()).compare();

    assertThat(report.findings())
        .extracting(found -> found.blame() + " " + found.cause() + " " + found.layer())
        .containsExactly("BACKEND backend-op " + layer);
    Path script = report.findings().getFirst().reproduce(folder.resolve("bug report").toString());
    assertThat(Tools.python(folder, script.toString())).contains("REPRODUCED");

    Repair repair = report.repair();
    assertThat(repair.recipe().options().cpuNodes()).containsExactly(layer);
    assertThat(repair.reached()).isTrue();
    assertThat(report.diff(repair.after()).firstLayer()).hasValue(layer);
    assertThat(report.diff(quantized.compare(Tools.HTP)).firstLayer()).hasValue(layer);
    assertThat(report.diff(report).firstLayer()).isEmpty();
    repair.writeJson(folder.resolve("r.json").toString());
    JsonNode json = Json.read(folder.resolve("r.json"));
    assertThat(json.at("/repaired/fixes/0").asString()).contains(layer);
    assertThat(json.at("/repaired/outputs/0/device/sqnr").asDouble())
        .isGreaterThan(30)
        .isGreaterThan(json.at("/outputs/0/device/sqnr").asDouble());
  }

  @Test
  void twoSdksAreDiffedInOneProcess() throws IOException {
    Model model = Tools.model(Tools.PYTHON_SOURCES + "/miscompiled.py:wrong_with_the_other_sdk");
    Path sdk = folder.resolve("other sdk");
    Path libraries = Files.createDirectories(sdk.resolve("lib/x86_64-linux-clang"));
    for (Path library : Io.list(Tools.SHARED.installation().sdk().libraries())) {
      Files.createSymbolicLink(libraries.resolve(library.getFileName()), library);
    }
    Path runtime =
        Tools.SHARED
            .installation()
            .sdk()
            .libraries()
            .toRealPath()
            .resolveSibling("onnxruntime_qnn.libs");
    Files.createSymbolicLink(libraries.resolveSibling(runtime.getFileName()), runtime);
    Files.writeString(libraries.resolve("libQnnOfAnotherRelease.so"), "");

    Report first = Tools.compare(model.export(), Recipe.A8W8);
    Report second = Tools.compare(model.withSdk(sdk.toString()).export(), Recipe.A8W8);

    first.assertHealthy();
    assertThat(Tools.causes(second)).containsExactly("encoding-mismatch");
    assertThat(first.diff(second).firstLayer()).hasValue("aten_convolution_default");
    assertThat(first.diff(Tools.compare(model.export(), Recipe.A8W8)).toString())
        .contains("They do not part");
    assertThatThrownBy(() -> Tools.compare(model.withSdk(folder.toString()).export(), Recipe.A8W8))
        .hasMessageContainingAll(folder.toString(), "has no libQnnHtp.so");
  }

  @Test
  void runsOfOtherSamplesAreNotDiffed() {
    Report one = Tools.faulty("pool_inside").quantize(Recipe.A8W8).compare(Tools.HTP);
    Report other = Tools.faulty("detector").quantize(Recipe.A8W8).compare(Tools.HTP);

    assertThatThrownBy(() -> one.diff(other)).hasMessageContaining("no sample in common");
  }

  @Test
  void aScriptReplacesItselfButNoFileOfTheUsers() throws Exception {
    Program program = Tools.faulty("detector").quantize(Recipe.FP16).lower(Tools.HTP);
    Path own = Files.writeString(folder.resolve("net.py"), "mine");
    String script = folder.resolve("ship.py").toString();

    assertThatThrownBy(() -> program.writeScript(own.toString()))
        .hasMessageContaining("Layerscope did not write it");
    assertThat(own).hasContent("mine");
    program.writeScript(script);
    assertThat(program.writeScript(script))
        .content()
        .contains("use_fp16=True")
        .doesNotContain("make_quantizer");
    Path retrained = Files.writeString(folder.resolve("ship.model.pt2"), "mine too");
    assertThatThrownBy(() -> program.writeScript(script)).hasMessageContaining("ship.model.pt2");
    assertThat(retrained).hasContent("mine too");
  }
}
