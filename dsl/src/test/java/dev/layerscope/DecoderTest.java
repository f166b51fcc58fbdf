package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.api.Expect;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.api.Side;
import dev.layerscope.executorch.Binary;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.Executable;
import dev.layerscope.run.PlainRun;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;

/** Users' own decoders, and state that the host feeds back. */
@Tag("slow")
class DecoderTest {
  private static final Recipe GOOD = StepsTest.DELEGATED;
  // HTP gets a quantized cast of the positions wrong.
  private static final Recipe FOR_THE_LIBRARY =
      GOOD.stateOnCpu().limitMasks(64).onCpu("dim_order_ops__to_dim_order_copy_default");

  @TempDir Path folder;

  static Exported export(String factory) {
    return Tools.model(Tools.PYTHON_SOURCES.resolve("decoders.py") + ":" + factory).export();
  }

  @Test
  void eachSideGetsItsOwnCacheBack() {
    Report report = Tools.compare(export("healthy"), GOOD);

    Tools.assertFullReport(report);
    report.assertHealthy();
    assertThat(report.notes()).singleElement().asString().contains("as keys, values");
    LayerView cache = report.layer("values@2").sample(0);
    assertThat(cache.result().info().where()).isEqualTo("state");
    for (Side side : List.of(Side.FLOAT, Side.QUANTIZED, Side.DEVICE)) {
      double[] written = report.layer("aten_linear_default_1@1").sample(0).values(side).toArray();
      assertThat(Arrays.copyOfRange(cache.values(side).toArray(), 3 * 16, 4 * 16))
          .containsExactly(written, within(side == Side.FLOAT ? 0 : 1e-4));
    }
    assertThat(cache.result().deviations().quantized().orElseThrow().sqnr()).isLessThan(60);
  }

  @Test
  void aWhatIfForecastsTheFigureOfTheGoal() {
    Goal goal = Layerscope.atMost(1e-6, "kl");
    Recipe coarser = Recipe.A8W8.observer(Observer.MIN_MAX);

    WhatIf forecast = Tools.compare(export("healthy"), GOOD, goal).whatIf(coarser);

    double real = export("healthy").quantize(coarser).compare(Tools.HTP, goal).results().figure();
    assertThat(forecast.figure()).isBetween(2 * real, real / 2);
  }

  @Test
  void aStreamWithItsStateAsAnInputIsSavedAndProfiled() {
    Run run = export("stream").quantize(GOOD).lower(Tools.HTP).run(Layerscope.emulator());
    Report report = run.compare();

    Tools.assertFullReport(report);
    assertThat(report.layer("state@2").values(Side.DEVICE).toArray())
        .containsExactly(
            report.layer("aten_add_tensor@1").values(Side.DEVICE).toArray(), within(1e-4));
    assertThatThrownBy(report::tokens).hasMessageContaining("has no tokens");
    assertThatThrownBy(() -> run.generate("a", 1))
        .hasMessageContaining("only a model from llm(...)");
    assertThatThrownBy(() -> run.compare(Layerscope.atMost(0.1, "kl")))
        .hasMessageContaining("needs a language model");
    assertThat(run.profile(0, 1).layers().stringColumn("layer").asList())
        .contains("aten_add_tensor@2");
    Path saved = run.save(folder.resolve("stream").toString());
    assertThat(Tools.compare(Program.read(() -> Tools.SHARED, saved.toString())).results())
        .isEqualTo(report.results());
  }

  @Test
  void theLibrarysStaticCacheWorksAsItIs() {
    Report report = Tools.compare(export("static_cache"), FOR_THE_LIBRARY);

    Tools.assertSelfChecksPass(report);
    report.assertHealthy();
    assertThat(report.tokens().stringColumn("method").asList())
        .startsWith("forward", "forward", "forward", "forward_2", "forward_2");
  }

  @Test
  void aRepairRotatesTheStream() {
    Report report = Tools.compare(export("massive_values"), GOOD, Layerscope.atMost(0.004, "kl"));
    assertThat(Tools.causes(report)).containsExactly("massive-values");

    Repair repair = report.repair(RepairLimits.NONE.keepBits());

    assertThat(repair.recipe().toString()).contains("rotate()");
    assertThat(repair.after().results().worstSqnr())
        .isGreaterThan(report.results().worstSqnr() + 3);
    assertThat(repair.reached()).isTrue();
    assertThat(repair.summary().doubleColumn("KL").get(1)).isStrictlyBetween(0.0, 0.004);
    assertThat(repair.after().results().checks().floatSqnr().orElseThrow()).isGreaterThan(60);
  }

  @Test
  void theDevicesErrorAtACoarseStepBelongsToMassiveValues() {
    Goal goal = Layerscope.atMost(2e-4, "kl");
    Exported model = export("massive_from_a_linear");

    Report onHost = model.quantize(GOOD).compare(Tools.HTP, goal);
    Report onDevice = Tools.compare(model, GOOD, goal);

    assertThat(Tools.causes(onDevice)).containsExactly("massive-values");
    assertThat(onDevice.findings().getFirst().sqnrAlone().orElseThrow())
        .isLessThan(onHost.findings().getFirst().sqnrAlone().orElseThrow())
        .isCloseTo(onDevice.results().worstSqnr(), within(1.0));
    assertThat(share(onDevice.budget().byModule(), "device-rounding")).isGreaterThan(0.25);
    assertThat(share(onDevice.budget().byCause(), "massive-values")).isGreaterThan(0.8);
    // What the device adds in the linears stays its own.
    assertThat(share(onDevice.budget().byCause(), "device-rounding")).isBetween(0.05, 0.2);
  }

  @Test
  void whatCoarseWeightsAddOnTheDeviceIsNoCostOfMassiveValues() {
    assertThat(massiveValuesAlone(Recipe.A16W8.observer(Observer.MIN_MAX)))
        .isCloseTo(massiveValuesAlone(GOOD), within(2.0));
  }

  private static double massiveValuesAlone(Recipe recipe) {
    Report report =
        Tools.compare(export("massive_from_a_linear"), recipe, Layerscope.atMost(1e-6, "kl"));
    assertThat(Tools.causes(report)).contains("massive-values");
    int rank = Tools.causes(report).indexOf("massive-values");
    return report.findings().get(rank).sqnrAlone().orElseThrow();
  }

  private static double share(Table shares, String name) {
    return shares.doubleColumn("share").get(shares.stringColumn(0).indexOf(name));
  }

  @Test
  void aStricterGoalNamesTheSmallerCausesToo() {
    Quantized model = export("massive_from_a_linear").quantize(GOOD);

    // The head makes 1% of the noise.
    assertThat(Tools.causes(model.compare(Tools.HTP, Layerscope.atMost(2e-4, "kl"))))
        .containsExactly("massive-values");
    assertThat(Tools.causes(model.compare(Tools.HTP, Layerscope.atMost(1e-5, "kl"))))
        .containsExactly("massive-values", "head-rounding");
  }

  @Test
  void aScriptBuildsTheSameProgramWithBuffers() throws Exception {
    Program program =
        export("static_cache").quantize(FOR_THE_LIBRARY.equalize().tuneWeights()).lower(Tools.HTP);

    assertScriptBuildsTheSame(program, folder);
  }

  static void assertScriptBuildsTheSame(Program program, Path folder) throws Exception {
    Path script = program.writeScript(folder.resolve("ship.py").toString());
    Tools.python(folder, script.toString());

    assertThat(Files.readString(script)).doesNotContain("layerscope_worker");
    ProgramRun run = Tools.compare(program).data().source().whole().run();
    List<List<Tensor>> scripted =
        Session.withJob(
            job -> {
              var built =
                  Executable.plain(Binary.of(folder.resolve("ship.pte")), run.lower(job).network());
              return new PlainRun(
                      (CheckedPlace) run.dumpSource().orElseThrow(), built, run.samples())
                  .outputs(job);
            });
    program.run(Layerscope.emulator()).verify(Expect.close(0, 0).to(scripted)).assertPassed();
  }

  @Test
  void anArchiveThatIsQuantizedAlreadyHasFOnlyWithItsFloatModel() throws Exception {
    String file = folder.resolve("qdq.pt2").toString();
    Tools.python(
        Tools.PYTHON_SOURCES,
        "-c",
        "import decoders, sys; decoders.save_quantized(sys.argv[1])",
        file);
    Model floats = Tools.model(Tools.PYTHON_SOURCES.resolve("decoders.py") + ":one_call");

    Report alone = Tools.compare(Tools.model(file).export(), Recipe.A8W8);
    Report both =
        Tools.compare(
            Tools.model(file).withFloat(floats).export(),
            Recipe.FP16,
            Layerscope.atLeast(0.8, "agreement"));

    assertThat(alone.results().reference()).isEqualTo(Side.WEIGHTS);
    assertThat(alone.toString()).contains("A16W8 (inferred)", "quantized already");
    Tools.assertFullReport(both);
    assertThat(both.tokens().rowCount()).isEqualTo(24);
    assertThatThrownBy(both::repair).hasMessageContaining("Cannot repair");
    assertThatThrownBy(() -> Tools.compare(floats.withFloat(floats).export(), GOOD))
        .hasMessageContaining("is not quantized");
  }

  @Test
  void rotateSaysWhatItNeeds() {
    assertThatThrownBy(() -> Tools.compare(export("stream"), GOOD.rotate()))
        .hasMessageContaining("finds no residual stream");
  }
}
