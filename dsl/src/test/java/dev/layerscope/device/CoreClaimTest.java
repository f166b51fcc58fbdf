package dev.layerscope.device;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CoreClaimTest {
  @Test
  void emulatorsGetConsecutiveNumbersAndAFreedOneIsTakenAgain(@TempDir Path folder) {
    CoreClaim first = CoreClaim.take(folder);
    try (CoreClaim second = CoreClaim.take(folder)) {
      assertThat(second.number()).isEqualTo(first.number() + 1);
      first.close();
      try (CoreClaim third = CoreClaim.take(folder)) {
        assertThat(third.number()).isEqualTo(first.number());
      }
    }
  }
}
