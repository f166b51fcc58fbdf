package dev.layerscope.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ModulesTest {
  @Test
  void labelsLoseTheStartThatNearlyAllShare() {
    var paths = new ArrayList<>(List.of("", "net.stem.conv", "net.head"));
    IntStream.range(0, 20).forEach(i -> paths.add("net.encoder.layer." + i + ".dense"));

    assertThat(
            Stream.of("net.encoder.layer.3.dense", "net.stem.conv", "net.encoder", "net", "")
                .map(Modules.withoutSharedStart(paths)))
        .containsExactly("layer.3.dense", "stem.conv", "encoder", "net", "");
    assertThat(Modules.withoutSharedStart(List.of("a.x", "b.x")).apply("a.x")).isEqualTo("a.x");
    assertThat(Modules.withoutSharedStart(List.of()).apply("a.x")).isEqualTo("a.x");
  }
}
