package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Stage;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;

/** Every intermediate on the host, and one stage against the next. */
@Tag("slow")
class CaptureTest {
  private static final Exported STAGED = Tools.model(Tools.harness("staged")).export();

  @TempDir Path folder;

  @Test
  void bothProgramsGiveWhatExecuTorchsCapturerGives() throws Exception {
    Tools.python(folder, Tools.PYTHON_SOURCES.resolve("executorch_capturer.py").toString());

    var names = new ArrayList<String>();
    for (Stage stage : List.of(Stage.EXPORTED, Stage.EDGE)) {
      Capture capture = STAGED.capture(stage);
      for (int handle : capture.handles()) {
        List<Tensor> tensors = capture.get(handle);
        for (int index = 0; index < tensors.size(); index++) {
          names.add("%s-%s-%s.npy".formatted(stage, handle, index));
          Tensor theirs = Npy.read(folder.resolve(names.getLast()));
          assertThat(tensors.get(index).shape()).as(names.getLast()).isEqualTo(theirs.shape());
          assertThat(tensors.get(index).toArray())
              .as(names.getLast())
              .containsExactly(theirs.toArray(), within(1e-6));
        }
      }
    }

    assertThat(Io.list(folder))
        .map(file -> file.getFileName().toString())
        .containsExactlyInAnyOrderElementsOf(names);
    assertThat(names)
        .contains("EXPORTED-0-0.npy")
        .anyMatch(name -> name.matches("EDGE-\\d+-1.npy"));
  }

  @Test
  void aFaultyPassIsFoundAndAFoldedBatchNormIsNoFault() {
    Program program =
        STAGED
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP, Lowering.pass(Tools.harness("Saturate"), "broken", true));

    Table checks = program.checkStages().table();

    assertThat(checks.stream().map(row -> row.getString("check") + " " + row.getString("status")))
        .containsExactly(
            "PYTORCH to EXPORTED ok",
            "EXPORTED to EDGE ok",
            "EXPORTED to CONVERTED ok",
            "CONVERTED to LOWERED FAILED");
    assertThat(checks.getString(3, "found")).contains("aten_sigmoid_default (act, harness.py:");
    assertThat(
            program
                .capture(Stage.EXPORTED)
                .diff(program.capture(Stage.CONVERTED))
                .doubleColumn("SQNR")
                .min())
        .isGreaterThan(100);
  }

  @Test
  void aFaultOfExportIsFoundAndHeadsTheReport() {
    Quantized model = Tools.model(Tools.harness("two_faced")).export().quantize(Recipe.FP16);

    Table checks = model.lower(Tools.HTP).checkStages().table();

    assertThat(checks.stringColumn("status").asList()).containsExactly("FAILED", "ok", "ok");
    assertThat(checks.getString(0, "found")).contains("relu (act, harness.py:");
    assertThat(model.compare(Tools.HTP).findings().getFirst().fix()).contains("checkStages()");
  }

  @Test
  void wrongNamesAndStagesAreExplained() {
    Capture eager = STAGED.capture(Stage.PYTORCH);

    assertThat(eager.get("linear").getFirst().shape()).containsExactly(1L, 6L);
    assertThatThrownBy(() -> eager.get("linaer")).hasMessageContaining("The nearest are: linear");
    assertThatThrownBy(() -> eager.get(1)).hasMessageContaining("has no handle 1");
    assertThatThrownBy(() -> STAGED.capture(Stage.LOWERED))
        .hasMessageContaining("depends on the recipe");
    assertThatThrownBy(
            () -> eager.diff(STAGED.capture(Stage.PYTORCH, Layerscope.samples(new float[9]))))
        .hasMessageContaining("other samples");
  }
}
