package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Worker;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class SpeedPatchesTest {
  private static Exported export(Session session, String factory) {
    return new Model(
            () -> session, ModelSource.parse(Tools.PYTHON_SOURCES + "/models.py:" + factory))
        .export();
  }

  @Test
  void theSwitchLeavesPyTorchAsItIsAndChangesNoResult() {
    Session off = Tools.with(Map.of("LAYERSCOPE_SPEED_PATCHES", "off"));
    try (Worker _ = off.worker()) {
      assertThat(Tools.compare(export(off, "small"), Recipe.A8W8).results())
          .isEqualTo(Tools.compare(Tools.export("small"), Recipe.A8W8).results());
      assertThat(off.toolchain().versions())
          .as("the cache's keys")
          .isNotEqualTo(Tools.SHARED.toolchain().versions());
      assertThatThrownBy(() -> Tools.compare(export(off, "tells_of_patches"), Recipe.A8W8))
          .hasMessageContaining("recompile is from torch.fx");
      assertThatThrownBy(() -> Tools.compare(Tools.export("tells_of_patches"), Recipe.A8W8))
          .hasMessageContaining("recompile is from layerscope_worker");
    }
  }

  /**
   * Each has operators that ExecuTorch takes apart, or constants that its passes add and replace.
   */
  @Test
  void theLoweredGraphsAndTheirOutputsAreThoseOfTheUnpatchedTools() {
    Session off = Tools.with(Map.of("LAYERSCOPE_SPEED_PATCHES", "off"));
    try (Worker _ = off.worker()) {
      for (String source :
          List.of(
              "harness.py:tagger", "harness.py:normed", "stateful.py:delay", "models.py:layouts")) {
        ModelSource model = ModelSource.parse(Tools.PYTHON_SOURCES + "/" + source);
        Function<Session, Results> results =
            session ->
                Tools.compare(new Model(() -> session, model).export(), Recipe.A8W8).results();
        assertThat(results.apply(Tools.SHARED)).as(source).isEqualTo(results.apply(off));
      }
    }
  }

  @Test
  void theWorkerHoldsNoModuleAfterQuantizingIt(@TempDir Path folder) throws Exception {
    assertThat(Tools.python(folder, Tools.PYTHON_SOURCES.resolve("held_modules.py").toString()))
        .contains("held before: True", "held after: False");
  }

  @Test
  void anotherValueIsRefused() {
    Session session = Tools.with(Map.of("LAYERSCOPE_SPEED_PATCHES", "0"));
    try (Worker _ = session.worker()) {
      assertThatThrownBy(() -> session.toolchain().versions())
          .hasMessageContaining("is '0'. Set it to on or off");
    }
  }
}
