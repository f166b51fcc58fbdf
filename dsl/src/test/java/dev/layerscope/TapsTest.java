package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.collect.Lists;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class TapsTest {
  private static Report compare(Program program) {
    return program.run(Layerscope.emulator()).compare();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tapsGiveWhatADumpGives(boolean lpai) {
    Quantized quantized = Tools.export("small").quantize(Recipe.A8W8);
    Program program = quantized.lower(lpai ? Layerscope.lpai(Soc.SM8850).rehearsal() : Tools.HTP);
    Report dumped = compare(program);

    Report tapped = compare(program.taps("*"));

    for (String name : List.of("conv", "aten_tanh_default", "aten_mean_dim", "head")) {
      assertThat(tapped.layer(name).values(Side.DEVICE).toArray())
          .as(name)
          .containsExactly(dumped.layer(name).values(Side.DEVICE).toArray(), within(1e-5));
      assertThat(tapped.layer(name).result().deviceError())
          .as(name)
          .hasValueSatisfying(error -> assertThat(error.withinLimits()).isTrue());
    }
    assertThat(tapped.results().outputs()).hasSize(1);
    assertThat(Lists.transform(tapped.findings(), Finding::cause))
        .isEqualTo(Lists.transform(dumped.findings(), Finding::cause));
  }

  @Test
  void betweenTapsNoLayerIsJudged() {
    Program program = Tools.export("small").quantize(Recipe.A8W8).lower(Tools.HTP);

    Report report = compare(program.taps("aten_tanh_default"));
    assertThat(program.taps().run(Layerscope.emulator()).compare(Layerscope.atLeast(1)).toString())
        .contains("own error was not measured");

    assertThat(report.layer("conv").result().unmeasured())
        .hasValue("the program does not dump, and this layer is not tapped");
    assertThat(report.layer("aten_tanh_default").result().deviations().device()).isPresent();
    assertThat(report.layer("aten_tanh_default").result().unmeasured())
        .hasValue("its own error needs taps on its inputs too");
    assertThatThrownBy(() -> compare(program.taps("haed")))
        .hasMessageContaining("The nearest are: head");
    assertThatThrownBy(() -> compare(program.taps("image")))
        .hasMessageContaining("Cannot tap image");
  }

  @Test
  void aFaultOfTheBackendShowsThroughTaps() {
    Report report = compare(Tools.export("log").quantize(Recipe.A16W8).lower(Tools.HTP).taps("*"));

    assertThat(report.findings()).extracting(Finding::cause).containsExactly("backend-op");
  }

  @ParameterizedTest
  @CsvSource({"simple,false", "topk,true"})
  void permutedAndIntegerResultsRaiseNoAlarm(String example, boolean quantized) {
    Report report =
        compare(
            Tools.model(example)
                .export()
                .quantize(quantized ? Recipe.A8W8 : Recipe.FP16)
                .lower(Tools.HTP)
                .taps("*"));

    assertThat(report.findings()).isEmpty();
    assertThat(report.layer("aten_add_tensor").result().deviations().device().orElseThrow().sqnr())
        .isGreaterThan(35);
  }

  @Test
  void anOperatorThatLoweringWrapsInReshapesIsJudged() {
    Report report =
        compare(Tools.export("reshaped_kernels").quantize(Recipe.A8W8).lower(Tools.HTP).taps("*"));

    assertThat(report.results().layers())
        .filteredOn(layer -> layer.info().op().equals("convolution"))
        .hasSize(2)
        .allMatch(layer -> layer.deviceError().isPresent());
    assertThat(report.findings()).isEmpty();
  }
}
