package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class RecipeParserTest {
  static Stream<Recipe> recipes() {
    return Stream.of(
        Recipe.FP16W8,
        Recipe.A16W8.observer(Observer.MIN_MAX).limitMasks(64).headroom(1.5).fitBiases(),
        Recipe.A16W4.blocks(32).perChannelConv(false).perChannelEmbedding().symmetric(),
        Recipe.A8W8
            .modules(Recipe.A16W16.perChannelLinear(), "layer.*.dense", "tête \"1\", (b)\\")
            .moduleTypes(Recipe.A16W8, "LayerNorm")
            .atenNodes(Recipe.A16W8.observer(Observer.HISTOGRAM), "cat"),
        Recipe.A8W8
            .foldConstants()
            .rewriteOps("lstm", "pad")
            .unquantized("add")
            .unquantizedOps("tanh"),
        Recipe.A16W8.onCpu("aten_add_tensor").opsOnCpu("index").stateOnCpu().unsignedCodes(),
        Recipe.A8W8.trained(3, 1e-5).annotatedBy("my net.py:annotate"));
  }

  @ParameterizedTest
  @MethodSource("recipes")
  void aRecipeIsReadAsItPrints(Recipe recipe) {
    assertThat(RecipeParser.parse(recipe.toString())).isEqualTo(recipe);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "16a8w.observer(MIN_MAX)",
        " Recipe.A16W8\r\n    .observer( Observer.MIN_MAX ) ",
        "a16w8.observer(MIN_MAX)"
      })
  void itMayBeWrittenAsInJavaOrWithExecutorchsName(String text) {
    assertThat(RecipeParser.parse(text)).isEqualTo(Recipe.A16W8.observer(Observer.MIN_MAX));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                         | Where it ends, it takes one of 8a8w
          System.exit(1)             | Where it has 'System'
          A8W8.getClass()            | Where it has 'getClass', it takes one of annotatedBy
          A8W8.fitBiases(); exit(1)  | Where it has ';', it takes a dot or the end
          A8W8.fitBiases             | Where it ends, it takes '('
          A8W8.onCpu(add)            | a name in double quotes
          A8W8.onCpu("add"           | Where it ends
          A8W8.observer(MINMAX)      | MIN_MAX
          A16W4.blocks(1.5)          | a whole number
          A16W8.headroom(wide)       | a number
          A8W8.perChannelConv(no)    | true or false
          """)
  void anythingElseIsRefusedAtItsPlace(String text, String message) {
    assertThatThrownBy(() -> RecipeParser.parse(text))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContaining(message);
  }
}
