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
    assertThat(ModelCell.parse("%%model\ndef build(): pass").orElseThrow().summary())
        .startsWith("net is model(\"net.py:build\")");
    assertThat(ModelCell.parse("%%models\n")).isEmpty();
    for (String line :
        List.of("%%model class", "%%model ../x", "%%model a b c", "%%model a \");")) {
      assertThatThrownBy(() -> ModelCell.parse(line)).hasMessageContaining("%%model net build");
    }
  }

  @Test
  void aCellImportsOnlyWhatItsImportsName() {
    ModelCell cell =
        ModelCell.parse("%%model net\nfrom blocks import a\n  import os, data as d\nhead = 1")
            .orElseThrow();

    assertThat(List.of("blocks", "data", "block", "head").stream().filter(cell::imports))
        .containsExactly("blocks", "data");
  }

  @Test
  void pythonGetsAHintAndJavaDoesNot() {
    assertThat(
            List.of("import torch", "import torch.nn as nn", "x = 1\r\nclass Net(nn.Module):\r\n"))
        .allSatisfy(
            code -> assertThat(PythonHint.of(code).orElseThrow()).contains("looks like Python"));
    assertThat(PythonHint.of("# mine\n%%model net").orElseThrow()).contains("first line");
    assertThat(PythonHint.of("%model net").orElseThrow()).contains("two percent signs");
    assertThat(List.of("import java.util.Lst", "class A {", "write(\"\"\"\ndef build():\n\"\"\")"))
        .allSatisfy(code -> assertThat(PythonHint.of(code)).isEmpty());
  }
}
