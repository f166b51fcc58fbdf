package dev.layerscope.graph;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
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
  void aStarStandsOnlyForModulesThatAreAllChosen() {
    List<String> all = List.of("l.0.up", "l.1.up", "l.0.down", "l.1.down", "only.0");

    assertThat(ModulePaths.shorten(List.of("l.0.up", "l.1.up", "l.1.down", "only.0"), all))
        .containsExactly("l.*.up", "l.1.down", "only.0");
  }
}
