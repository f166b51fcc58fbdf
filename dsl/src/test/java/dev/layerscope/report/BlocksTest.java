package dev.layerscope.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BlocksTest {
  @Test
  void aTransformersBlocksAreItsNumberedModules() {
    assertThat(
            Blocks.of(
                List.of(
                    "embeddings.word",
                    "encoder",
                    "encoder.h.0.ln_1",
                    "encoder.h.0.attention.query",
                    "encoder.h.0",
                    "encoder.h.1.mlp.0",
                    "encoder.norm",
                    "")))
        .containsExactly(
            "embeddings",
            "",
            "encoder.h.0",
            "encoder.h.0",
            "encoder.h.0",
            "encoder.h.1",
            "encoder.norm",
            "");
  }

  @Test
  void aResNetsBlocksAreThoseInItsStagesButNotTheirConvolutions() {
    List<String> modules =
        IntStream.range(0, 48)
            .mapToObj(i -> "stages.%s.layers.%s.layer.%s.conv".formatted(i / 12, i % 12 / 3, i % 3))
            .toList();

    assertThat(Blocks.of(modules).stream().distinct())
        .hasSize(16)
        .startsWith("stages.0.layers.0", "stages.0.layers.1");
  }

  @Test
  void aNumberMayEndAName() {
    assertThat(
            Blocks.of(List.of("layers.block_0.attention", "layers.block_1.attention", "head.fc")))
        .containsExactly("layers.block_0", "layers.block_1", "head");
  }
}
