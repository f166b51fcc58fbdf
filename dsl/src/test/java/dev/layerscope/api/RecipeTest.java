package dev.layerscope.api;

import static dev.layerscope.api.Recipe.A16W16;
import static dev.layerscope.api.Recipe.A16W8;
import static dev.layerscope.api.Recipe.A8W8;
import static dev.layerscope.api.Recipe.FP16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.io.Json;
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
}
