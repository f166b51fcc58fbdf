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
import dev.layerscope.program.PteProgram;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Models with state and with several methods. */
@Tag("slow")
class StepsTest {
  static final Recipe DELEGATED = Recipe.A16W8.perChannelLinear().observer(Observer.MIN_MAX);
  static final Recipe HELD = DELEGATED.stateOnCpu();

  @TempDir Path folder;

  @Test
  void aDecoderWithTwoMethodsIsComparedOverFourSteps() {
    Report report = Tools.compare(Tools.stateful("decoder"), HELD);

    Tools.assertFullReport(report);
    report.assertHealthy();
    assertThat(
            report.layers().stream()
                .map(row -> row.getLong("step") + " " + row.getString("method"))
                .distinct())
        .containsExactly("0 prefill", "1 decode", "2 decode", "3 decode");
    assertThat(report.results().outputs()).hasSize(4);
    assertThat(report.toString()).contains("Output 3, of step 3 (decode)");
    // Of the second sample, which must not start from what the first one left.
    assertThat(report.layer("b_keys@0").sample(1).values(Side.DEVICE).toArray()).containsOnly(0);
    assertThat(
            Arrays.stream(report.layer("b_keys@3").values(Side.DEVICE).toArray())
                .filter(value -> value != 0)
                .count())
        .isBetween(78L, 5L * 16);
  }

  @Test
  void aPlantedStaleCacheIsNamedWithItsStep() {
    Report report = Tools.compare(Tools.stateful("forgetful_decoder"), HELD);

    Finding finding = Iterables.getOnlyElement(report.findings());
    assertThat(List.of(finding.cause(), finding.layer(), finding.module()))
        .containsExactly("stale-state", "b_values@2", "values");
    assertThat(finding.source()).startsWith("stateful.py:");
    assertThat(finding.evidence())
        .startsWith("At step 2 (decode), the buffer values is not what step 1 (decode) wrote");
    assertThat(Tools.alarms(report)).containsExactly("b_values@2", "b_values@3");
    assertThatThrownBy(() -> finding.reproduce(folder.toString()))
        .hasMessageContaining("in one operator");
  }

  @Test
  void methodsDoNotShareABufferInsideQnn() {
    Report report = Tools.compare(Tools.stateful("decoder"), DELEGATED);

    assertThat(Tools.alarms(report)).contains("b_keys@1").doesNotContain("b_keys@2", "b_keys@3");
    assertThat(Tools.causes(report)).containsExactly("stale-state");
    assertThat(report.findings().getFirst().recipe()).hasValue(HELD);
  }

  @Test
  void aStreamIsVerifiedProfiledAndSaved() {
    Run run = Tools.stateful("stream").quantize(HELD).lower(Tools.HTP).run(Layerscope.emulator());

    Report report = run.compare();

    Tools.assertFullReport(report);
    assertThat(report.layer("b_history@0").values(Side.DEVICE).toArray())
        .containsOnly(new double[] {0.5}, within(1e-3));
    run.verify(Expect.close(1e-3, 0), Expect.partitions(1)).assertPassed();
    assertThat(run.profile(0, 1).layers().stringColumn("layer").asList())
        .contains("aten_convolution_default@0", "aten_convolution_default@2");
    Path saved = run.save(folder.resolve("stream").toString());
    assertThat(Tools.compare(Program.read(() -> Tools.SHARED, saved.toString())).results())
        .isEqualTo(report.results());
  }

  @Test
  void aPlainSampleIsOneStepAndFp16NeedsNoCopyOfTheState() {
    Report report = Tools.compare(Tools.export("stateful"), Recipe.FP16.stateOnCpu());

    Tools.assertFullReport(report);
    assertThat(report.layer("b_total").result().info().where()).isEqualTo("state");
    assertThat(report.notes()).singleElement().asString().contains("each sample is one step");
  }

  @Test
  void methodsMayHaveOtherNumbersOfPartitions() {
    Program program =
        Tools.stateful("pair").quantize(Recipe.A8W8.onCpu("aten_tanh_default@0")).lower(Tools.HTP);

    Report report = Tools.compare(program);

    Tools.assertFullReport(report);
    assertThat(
            report.layers().stream()
                .map(row -> row.getString("method") + " " + row.getString("where")))
        .containsExactly(
            "encode input",
            "encode npu 0",
            "encode cpu",
            "encode npu 1",
            "score input",
            "score npu 0");
    assertThatThrownBy(() -> Tools.compare(program.taps("first")))
        .hasMessageContaining("Cannot tap a model that has state, steps");

    assertThatThrownBy(program::checkStages).hasMessageContaining("several steps");
  }

  @Test
  void aMethodMayCallForwardAndResetTheStateWithKeysInAnyOrder() {
    Report report = Tools.compare(Tools.stateful("mixer"), HELD);

    Tools.assertFullReport(report);
    assertThat(report.notes()).noneMatch(note -> note.contains("from the PyTorch model"));
    assertThat(report.layer("b_history@3").values(Side.DEVICE).toArray())
        .containsOnly(new double[] {0}, within(1e-3));
    report.assertHealthy();
  }

  @Test
  void aPteStartsEachSampleFromItsInitialState() {
    Program program = Tools.stateful("chunks").quantize(HELD).lower(Tools.HTP);
    Path file = program.writePte(folder.resolve("stream.pte").toString());
    var expected = program.run(Layerscope.emulator()).outputs();

    assertThat(expected).hasSizeGreaterThan(1);
    Program.read(() -> Tools.SHARED, file.toString())
        .run(Layerscope.emulator(), program.samples())
        .verify(Expect.close(0, 0).to(expected))
        .assertPassed();
  }

  @Test
  void aMethodOfAPteIsChosenByName() {
    Path file =
        Tools.stateful("pair")
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP)
            .writePte(folder.resolve("pair.pte").toString());

    assertThat(PteProgram.read(Tools.SHARED, file.toString()).title()).isEqualTo("pair.pte:encode");
    assertThat(
            PteProgram.read(Tools.SHARED, file + ":score")
                .program()
                .inputs()
                .getFirst()
                .type()
                .shape())
        .containsExactly(2L, 8L);
    assertThatThrownBy(() -> PteProgram.read(Tools.SHARED, file + ":decode"))
        .hasMessageEndingWith("has no method 'decode'. Name one of encode, score.");
  }

  @Test
  void anOutputThatIsOverwrittenIsExplained() {
    Finding finding = Tools.compare(Tools.stateful("delay"), HELD).findings().getFirst();

    assertThat(finding.toString()).contains("stale-state", "returns the buffer itself");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      uneven_steps   | forward has had 4 sets of shapes
      unknown_method | has no method 'decoed'. The nearest names are decode
      other_steps    | Give every sample the same steps
      only_reads     | peek reads history, which only another method writes
          only_writes    | reset replaces history without reading it
          hidden_state   | Keep it in a tensor, with register_buffer
      """)
  void badStepsAreExplained(String factory, String message) {
    assertThatThrownBy(() -> Tools.compare(Tools.stateful(factory), HELD))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContaining(message);
  }

  @Test
  void top1ScoresEveryStep() {
    Report report =
        Tools.stateful("confused_after_one_step")
            .quantize(Recipe.A8W8)
            .compare(Tools.HTP, Layerscope.atLeast(0.9, "top1"));

    assertThat(report.results().task().orElseThrow().quantized()).isEqualTo(0.25);
  }
}
