package dev.layerscope.view;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.layerscope.api.RanOn;
import dev.layerscope.device.Timed;
import dev.layerscope.executorch.ProfileEvent;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class TimingDocumentTest {
  private static TimingDocument withEvent(String name) {
    var timed = new Timed(2, List.of(new ProfileEvent(0, name, 7, true)), List.of());
    return TimingDocument.of(
        "m", RanOn.LPAI_DEVICE, new Timed.Rounds(1, 1), timed, Optional.empty());
  }

  @Test
  void aProfileWithoutLayersSaysSoAndKeepsItsEvents() {
    TimingDocument unnamed = withEvent("layer 3 (us)");

    assertThat(unnamed.text()).contains("2 ms an inference", "names no layer", "events()");
    assertThat(unnamed.events().stringColumn("event").asList()).containsExactly("layer 3 (us)");
    assertThatCode(unnamed::plot).doesNotThrowAnyException();
    assertThat(withEvent("conv:OpId_3 (cycles)").text()).doesNotContain("names no layer");
  }
}
