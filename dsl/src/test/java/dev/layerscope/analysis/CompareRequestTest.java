package dev.layerscope.analysis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.Layerscope;
import dev.layerscope.api.Side;
import org.junit.jupiter.api.Test;

class CompareRequestTest {
  @Test
  void twoReferencesAreRefusedUnlessTheyAgree() {
    var weights = Layerscope.against(Side.WEIGHTS);

    assertThat(CompareRequest.of(weights, weights).reference()).contains(Side.WEIGHTS);
    assertThatThrownBy(() -> CompareRequest.of(weights, Layerscope.against(Side.FLOAT)))
        .hasMessageContaining("one reference, but was given [WEIGHTS, FLOAT]");
  }
}
