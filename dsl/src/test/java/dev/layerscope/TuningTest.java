package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Layer;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Target;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The options that cost nothing on the device, each on samples that it has not seen. */
@Tag("slow")
class TuningTest {
  private static final Recipe WIDE =
      Recipe.A16W4.observer(Observer.MIN_MAX).headroom(2).fitBiases();
  private static final Recipe BLOCKS = WIDE.blocks(16);
  static final List<Recipe> GRANULARITIES = List.of(WIDE, WIDE.perChannelLinear(), BLOCKS);

  @TempDir Path folder;

  static Exported export(String factory) {
    return Tools.model(Tools.PYTHON_SOURCES.resolve("tuning.py") + ":" + factory).export();
  }

  private static Report onHost(String factory, Recipe recipe) {
    return export(factory).quantize(recipe).compare(Tools.HTP);
  }

  private static double gain(String factory, Recipe from, Recipe to) {
    Report report = onHost(factory, to);
    assertThat(report.results().checks().floatSqnr().orElseThrow())
        .as("F is the user's model")
        .isGreaterThan(90);
    assertThat(Tools.causes(report)).doesNotContain("constant-mismatch", "bias-wrap");
    return report.results().worstSqnr() - onHost(factory, from).results().worstSqnr();
  }

  @Test
  void everyKindOfLayerGainsFromTunedWeights() {
    Recipe nearest = WIDE.perChannelLinear();

    List<Double> before = ownWeights(onHost("every_layer", nearest));
    List<Double> after = ownWeights(onHost("every_layer", nearest.tuneWeights()));

    assertThat(after).hasSize(5);
    for (int i = 0; i < after.size(); i++) {
      assertThat(after.get(i)).as("layer " + i).isGreaterThan(before.get(i) + 5);
    }
  }

  @Test
  void aConvolutionGainsFromFarFewerPositionsThanItHasInputs() {
    assertThat(gain("few_positions", WIDE, WIDE.tuneWeights())).isGreaterThan(4);
  }

  @Test
  void eachBlockGetsTheScaleThatRoundsItBest() {
    assertThat(gain("independent_inputs", BLOCKS, BLOCKS.tuneWeights())).isGreaterThan(0.4);
  }

  private static List<Double> ownWeights(Report report) {
    return report.results().layers().stream()
        .map(Layer::recipeError)
        .flatMap(error -> error.weights().stream().boxed())
        .toList();
  }

  @ParameterizedTest
  @FieldSource("GRANULARITIES")
  void theProgramHoldsTheTunedCodes(Recipe nearest) {
    Target target = nearest.equals(BLOCKS) ? Tools.HTP_WITHOUT_LINEARS : Tools.HTP;
    Report report = Tools.compare(export("linear").quantize(nearest.tuneWeights()).lower(target));

    Tools.assertSelfChecksPass(report);
    assertThat(Tools.alarms(report)).isEmpty();
    assertThat(Tools.causes(report)).doesNotContain("constant-mismatch");
    assertThat(report.results().worstSqnr())
        .isGreaterThan(onHost("linear", nearest).results().worstSqnr() + 8)
        .as("a second lowering, from what the cache kept")
        .isCloseTo(onHost("linear", nearest.tuneWeights()).results().worstSqnr(), within(0.2));
  }

  @Test
  void correctedBiasesTakeTheMeanErrorOut() {
    assertThat(gain("offset_input", WIDE, WIDE.correctBiases())).isGreaterThan(10);
  }

  @ParameterizedTest
  @ValueSource(strings = {"unequal_convolutions", "unequal_norm"})
  void equalizedChannelsShareTheirSteps(String factory) {
    Recipe plain = Recipe.A8W8.observer(Observer.MIN_MAX);

    assertThat(gain(factory, plain, plain.equalize())).isGreaterThan(10);
  }

  @Test
  void equalizingIsExactOrLeftOut() throws Exception {
    String printed = Tools.besideTheWorker("equalized");

    assertThat(
            List.of(
                "relu",
                "pad",
                "gate",
                "pooled",
                "permuted",
                "transposed",
                "group_norm",
                "rms_norm"))
        .allSatisfy(name -> assertThat(printed.lines()).contains(name + " changed exact"));
    assertThat(
            List.of(
                "gelu",
                "relu6",
                "residual",
                "squared",
                "filled",
                "other_axis",
                "mixed_axes",
                "read_twice"))
        .allSatisfy(name -> assertThat(printed.lines()).contains(name + " kept exact"));
  }

  @Test
  void tunedRangesClipWhatTheOutputsDoNotFeel() {
    Recipe tuned = Recipe.A8W8.tuneRanges();

    assertThat(gain("loud_first_sample", Recipe.A8W8, tuned)).isGreaterThan(2);
    assertThat(gain("loud_first_sample", Recipe.A8W8.observer(Observer.MIN_MAX), tuned))
        .isGreaterThan(2);
  }

  @Test
  void tunedRangesLeaveRoomAtSixteenBits() {
    Recipe minMax = Recipe.A16W16.observer(Observer.MIN_MAX).fitBiases();

    assertThat(gain("quiet_first_sample", minMax, Recipe.A16W16.tuneRanges().fitBiases()))
        .isGreaterThan(20);
  }

  @Test
  void theScriptAndTheLayerViewHaveAllFour() throws Exception {
    Recipe all = Recipe.A8W8.equalize().tuneRanges().tuneWeights().correctBiases();
    Program program = export("unequal_convolutions").quantize(all).lower(Tools.HTP);

    Report report = Tools.compare(program);

    report.assertHealthy();
    assertThat(report.toString()).contains("F has the weights that equalize() left");
    LayerView first = report.layer("aten_convolution_default");
    assertThat(first.plot().toString()).contains("Weights before equalize()", "Weights, counted");
    assertThat(first.constants(Side.QUANTIZED).getFirst().toArray())
        .isNotEqualTo(first.constants(Side.FLOAT).getFirst().toArray());
    Tools.assertScriptBuildsTheSame(program, folder);
  }

  @Test
  void aModelWithStateIsTunedStepByStep() {
    Recipe nearest = WIDE.stateOnCpu();
    Recipe all = nearest.equalize().tuneRanges().tuneWeights().correctBiases();

    Report report = Tools.stateful("decoder").quantize(all).compare(Tools.HTP);

    assertThat(report.results().checks().floatSqnr().orElseThrow()).isGreaterThan(90);
    assertThat(report.results().worstSqnr())
        .isGreaterThan(
            Tools.stateful("decoder").quantize(nearest).compare(Tools.HTP).results().worstSqnr()
                + 3);
  }

  @Test
  void optionsThatWouldUndoEachOtherAreRefused() {
    assertThatThrownBy(() -> onHost("linear", Recipe.A8W8.tuneWeights().trained(1, 0.1)))
        .hasMessageContaining("tuneWeights() cannot be combined with training");
    assertThatThrownBy(
            () -> onHost("linear", Recipe.A8W8.tuneRanges().observer(Observer.HISTOGRAM)))
        .hasMessageContaining("both choose the ranges");
  }
}
