package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Deviations;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Recipe;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every tensor finds its layer, and the device's own error is told from the rest. */
@Tag("slow")
class AlignmentTest {
  @Test
  void everyRowOfSimpleIsWithinTheLimits() {
    Report report = Tools.compare(Tools.model("simple").export(), Recipe.A8W8);

    assertThat(report.results().layers())
        .hasSize(16)
        .allSatisfy(
            layer -> {
              assertThat(layer.deviceError().orElseThrow().withinLimits()).isTrue();
              assertThat(layer.deviceError().orElseThrow().steps().orElseThrow().max())
                  .isLessThanOrEqualTo(1);
            });
    LayerInfo conv = report.layer("conv2").result().info();
    assertThat(conv.op()).isEqualTo("convolution");
    assertThat(conv.source()).startsWith("models.py:");
    assertThat(conv.code()).contains("self.conv2(");
    assertThat(conv.shape()).containsExactly(1L, 32L, 28L, 28L);
    assertThat(conv.encoding().orElseThrow().bits()).isEqualTo(8);
  }

  @Test
  void threePartitionsWithCpuOperatorsBetweenThem() {
    Report report =
        Tools.compare(
            Tools.model("simple").export(), Recipe.A8W8.onCpu("aten_add_tensor", "aten_mean_dim"));

    Tools.assertSelfChecksPass(report);
    assertThat(report.results().checks().dumped()).isEqualTo(26);
    assertThat(report.layers().stringColumn("where").asList().subList(9, 16))
        .containsExactly("npu 0", "cpu", "npu 1", "cpu", "npu 2", "npu 2", "npu 2");
    assertThat(report.layers().stringColumn("device").asList()).containsOnly("within limits");
    assertThat(report.layers().doubleColumn("F-D SQNR").min()).isGreaterThan(35);
  }

  @Test
  void layersWithWeightsRunOnTheCpuToo() {
    Report report =
        Tools.compare(
            Tools.model("simple").export(),
            Recipe.A8W8.onCpu("aten_convolution_default_1", "aten_linear_default"));

    Tools.assertSelfChecksPass(report);
    assertThat(List.of("conv2", "linear"))
        .allMatch(name -> report.layer(name).result().info().where().equals("cpu"));
    assertThat(report.layers().stringColumn("device").asList()).containsOnly("within limits");
    assertThat(report.layers().doubleColumn("F-D SQNR").min()).isGreaterThan(35);
  }

  @Test
  void sixteenBitLogIsTheBackendsFault() {
    Exported log = Tools.export("log");
    Report report = Tools.compare(log, Recipe.A16W8);

    Layer layer = report.layer("aten_log_default").result();
    assertThat(layer.deviceError().orElseThrow().steps().orElseThrow().rms()).isGreaterThan(1000);
    assertThat(layer.deviations().quantized().orElseThrow().sqnr()).isGreaterThan(90);
    assertThat(layer.codesUsed()).hasValue(1);
    assertThat(report.findings())
        .extracting(f -> f.cause() + " " + f.layer())
        .containsExactly("backend-op aten_log_default");
    assertThat(Tools.compare(log, Recipe.A8W8).findings()).isEmpty();
    assertThat(Tools.compare(log, Recipe.A16W8.onCpu("aten_log_default")).findings()).isEmpty();
  }

  @Test
  void outputsThatTheRuntimeSwapsAreFoundThoughEveryLayerIsRight() {
    Report report = Tools.compare(Tools.export("swapped_outputs"), Recipe.FP16);

    assertThat(report.layers().doubleColumn("F-D SQNR").min()).isGreaterThan(60);
    assertThat(report.results().outputs())
        .allSatisfy(
            output -> assertThat(output.deviations().device().orElseThrow().sqnr()).isLessThan(3));
    assertThat(report.findings())
        .allSatisfy(finding -> assertThat(finding.evidence()).contains("in its copy 'output"))
        .flatExtracting(Finding::layers)
        .hasSize(2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "folded_relu",
        "ties",
        "layouts",
        "chained_permutes",
        "padded_pool",
        "reshaped_kernels",
        "integers",
        "no_grad_inside"
      })
  void healthyModelsRaiseNoAlarm(String factory) {
    Exported exported = Tools.export(factory);
    for (Recipe recipe : List.of(Recipe.A8W8, Recipe.FP16)) {
      Report report = Tools.compare(exported, recipe);
      Tools.assertSelfChecksPass(report);
      assertThat(Tools.alarms(report)).isEmpty();
    }
  }

  @Test
  void eachOutputOfANodeHasARow() {
    Report report = Tools.compare(Tools.export("ties"), Recipe.A8W8);

    assertThat(
            report.results().layers().stream()
                .map(Layer::info)
                .filter(info -> info.op().equals("topk")))
        .extracting(info -> info.node() + " " + info.output())
        .containsExactly("aten_topk_default 0", "aten_topk_default 1");
    assertThat(report.layers().stringColumn("layer").asList()).doesNotHaveDuplicates();
    assertThat(report.findings()).isEmpty();
  }

  @Test
  void aFusedLayerHasARowThatSaysSo() {
    Report report = Tools.compare(Tools.export("layouts"), Recipe.A8W8);

    assertThat(report.results().layers().stream().filter(layer -> layer.unmeasured().isPresent()))
        .isNotEmpty()
        .allSatisfy(
            layer -> {
              assertThat(layer.unmeasured()).contains("fused with a neighbour");
              assertThat(layer.info().where()).isEqualTo("npu");
              assertThat(layer.deviations().device()).isEmpty();
              assertThat(layer.deviations().quantized()).isPresent();
              assertThatThrownBy(() -> report.layer(layer.name()).codes())
                  .hasMessageContaining("fused with a neighbour");
            });
  }

  @Test
  @Tag("large")
  void miniLmGivesAFullTableAndBlamesNoBackend() {
    Report report = Tools.compare(Tools.model("minilm").export(), Recipe.A16W8);

    Tools.assertSelfChecksPass(report);
    assertThat(report.layers().stringColumn("where").asSet())
        .containsExactlyInAnyOrder("input", "cpu", "npu 0", "npu 1");
    assertThat(report.results().layers())
        .hasSizeGreaterThan(250)
        .allMatch(
            layer -> layer.deviations().device().isPresent() != layer.unmeasured().isPresent());
    Deviations output = report.results().outputs().getFirst().deviations();
    assertThat(output.device().orElseThrow().sqnr())
        .isLessThan(15)
        .isCloseTo(output.quantized().orElseThrow().sqnr(), within(1.5));
    assertThat(report.findings())
        .extracting(Finding::cause)
        .containsExactlyInAnyOrder("weight-granularity", "mask-constant", "clipping");

    assertThat(
            report
                .layer("encoder.layer.0.output.dense")
                .result()
                .recipeError()
                .weights()
                .orElseThrow())
        .isLessThan(25);
  }
}
