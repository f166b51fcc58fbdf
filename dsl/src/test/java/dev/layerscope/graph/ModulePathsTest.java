package dev.layerscope.graph;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModulePathsTest {
  @ParameterizedTest
  @CsvSource({
    "a.1, a.1, true",
    "a.1, a.1.b, true",
    "a.1, a.10, false",
    "a.*.b, a.10.b.c, true",
    "a.*.b, a.1.2.b, false",
    "a.*, ab.c, false",
    "a+.*, a+.c, true"
  })
  void aPatternNamesWholeModules(String pattern, String path, boolean matches) {
    assertThat(ModulePaths.matches(pattern, path)).isEqualTo(matches);
  }

  @Test
  void onlyTheNumberOfABlockBecomesAStar() {
    assertThat(ModulePaths.inAnyBlock("layer1.0.fc2.12")).isEqualTo("layer1.*.fc2.*");
    assertThat(ModulePaths.inAnyBlock("3")).isEqualTo("3");
  }
}
