package dev.layerscope.api;

import static dev.layerscope.api.Recipe.A16W16;
import static dev.layerscope.api.Recipe.A16W8;
import static dev.layerscope.api.Recipe.A8W8;
import static dev.layerscope.api.Recipe.FP16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.io.Json;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RecipeTest {
  private final Recipe full =
      A8W8.onCpu("b", "a")
          .unsignedCodes()
          .fitBiases()
          .limitMasks(64)
          .headroom(1.5)
          .observer(Observer.MIN_MAX)
          .perChannelLinear()
          .modules(A16W16.perChannelConv(false), "x.*.y", "a \"b\"")
          .atenNodes(A16W8, "add_3")
          .unquantized("cat");

  @Test
  void printsAsTheExpressionThatMakesIt() {
    assertThat(full)
        .hasToString(
            "A8W8.perChannelLinear().observer(MIN_MAX).headroom(1.5).limitMasks(64).fitBiases().unsignedCodes()"
                + ".modules(A16W16.perChannelConv(false), \"x.*.y\", \"a \\\"b\\\"\").atenNodes(A16W8, \"add_3\").unquantized(\"cat\").onCpu(\"a\", \"b\")");
  }

  @Test
  void isAValue() {
    assertThat(Json.MAPPER.readValue(Json.MAPPER.writeValueAsString(full), Recipe.class))
        .isEqualTo(full)
        .hasSameHashCodeAs(full)
        .isNotEqualTo(full.onCpu("c"));
    assertThat(A8W8.modules(A16W8, "m").modules(A16W16, "m")).isEqualTo(A8W8.modules(A16W16, "m"));
    assertThat(A8W8.fitBiases().withPrecision(A16W8)).isEqualTo(A16W8.fitBiases());
  }

  @Test
  void refusesWhatCannotApply() {
    assertThatThrownBy(FP16::perChannelLinear).hasMessageContaining("FP16 quantizes nothing");
    assertThatThrownBy(() -> A8W8.modules(FP16, "m")).hasMessageContaining("integer bits");
    assertThatThrownBy(() -> A8W8.modules(A16W8.fitBiases(), "m"))
        .hasMessageContaining("on the whole recipe");
    assertThatThrownBy(() -> A8W8.limitMasks(-64)).hasMessageContaining("positive magnitude");
  }

  @Test
  void nanMeetsNoGoal() {
    var goal = new Goal(20, Optional.empty());

    assertThat(Stream.of(20.0, 19.99, Double.NaN).map(goal::isMetBy))
        .containsExactly(true, false, false);
  }

  @Test
  void theHarnesssOptionsPrintAsTheyAreTypedAndSurviveJson() {
    Recipe recipe =
        Recipe.A16W4
            .blocks(32)
            .perChannelEmbedding()
            .symmetric()
            .moduleTypes(Recipe.FP16W8, "Linear")
            .unquantizedOps("tanh")
            .annotatedBy("a.py:f")
            .quantizer("q.py:g")
            .trained(10, 0.5)
            .opsOnCpu("add")
            .stateOnCpu();
    Target target =
        Target.of(Backend.HTP, Soc.SM8850)
            .with(
                Lowering.split(2),
                Lowering.pass("P", "gain", 1.5),
                Lowering.split(3),
                Lowering.performance(Performance.BURST));

    assertThat(recipe)
        .hasToString(
            "A16W4.blocks(32).perChannelEmbedding().symmetric().moduleTypes(FP16W8, \"Linear\").unquantizedOps(\"tanh\").annotatedBy(\"a.py:f\").quantizer(\"q.py:g\").trained(10, 0.5).opsOnCpu(\"add\").stateOnCpu()");
    assertThat(target)
        .hasToString(
            "htp(SM8850).with(pass(\"P\", \"gain\", 1.5), split(3), performance(Performance.BURST))");
    assertThat(Json.MAPPER.treeToValue(Json.tree(recipe), Recipe.class)).isEqualTo(recipe);
    assertThat(Json.MAPPER.treeToValue(Json.tree(target.options()), Lowering[].class))
        .containsExactlyElementsOf(target.options());
    assertThat(Recipe.A16W4.blocks(32).withPrecision(Recipe.A8W8)).isEqualTo(Recipe.A8W8);
  }

  @Test
  void optionsThatCannotBeAreRefusedAtOnce() {
    assertThatThrownBy(() -> Recipe.A8W8.blocks(32)).hasMessageContaining("A16W4.blocks(32)");
    assertThatThrownBy(() -> Recipe.A8W8.trained(0, 0.1)).hasMessageContaining("positive numbers");
    assertThatThrownBy(() -> Recipe.A8W8.trainedBy("train.py"))
        .hasMessageContaining("Give file.py:name");
    assertThatThrownBy(() -> Recipe.A8W8.modules(Recipe.A8W8.stateOnCpu(), "head"))
        .hasMessageContaining("on the whole recipe");
    assertThatThrownBy(() -> Lowering.split(0)).hasMessageContaining("Give 1 or more");
    assertThatThrownBy(() -> Lowering.pass("P", "setting", List.of()))
        .hasMessageContaining("Give a String");
    assertThatThrownBy(() -> Expect.close(Double.NaN, 0)).hasMessageContaining("finite numbers");
  }
}
