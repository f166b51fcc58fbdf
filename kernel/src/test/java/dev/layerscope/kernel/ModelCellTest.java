package dev.layerscope.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class ModelCellTest {
  @Test
  void theFileHasTheCellsLineNumbers() {
    ModelCell cell = ModelCell.parse("\n%%model kws make \r\nimport torch").orElseThrow();

    assertThat(List.of(cell.name(), cell.factory())).containsExactly("kws", "make");
    assertThat(cell.source().lines()).containsExactly("# %%model", "", "import torch");
  }

  @Test
  void namesHaveDefaultsAndMustBeJavas() {
    assertThat(ModelCell.parse("%%model\n").orElseThrow().summary())
        .startsWith("net is model(\"net.py:build\")");
    assertThat(ModelCell.parse("%%models\n")).isEmpty();
    for (String line :
        List.of("%%model class", "%%model ../x", "%%model a b c", "%%model a \");")) {
      assertThatThrownBy(() -> ModelCell.parse(line)).hasMessageContaining("%%model net build");
    }
  }
}
