package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ObjectArrays;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Engine;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * device-setup with real git, venv and pip. ExecuTorch's repository and the toolchains are made up,
 * by made_up_sources.sh.
 */
class DeviceSetupTest extends OnPhone {
  @TempDir Path folder;

  private Path kept;

  @BeforeEach
  void makeUpTheSources() throws IOException {
    phone.shell(
        "bash \"$1\" \"$2\"",
        Path.of("src/test/made_up_sources.sh").toAbsolutePath().toString(),
        folder.toString());
    kept = folder.resolve("kept/1.5.1");
  }

  private Map<String, String> variables() {
    return Map.of(
        "LAYERSCOPE_DEVICE_SETUP",
        folder.resolve("kept").toString(),
        "LAYERSCOPE_PYTHON",
        "",
        "ADB_SERVER_SOCKET",
        "tcp:" + Phone.SERVER,
        "PIP_NO_INDEX",
        "1",
        "PIP_FIND_LINKS",
        folder.resolve("wheels").toString());
  }

  private String setUp(int status, String... more) throws IOException {
    String[] words = {"device-setup", "--source", folder.resolve("source").toString()};
    return Tools.launch(status, variables(), ObjectArrays.concat(words, more, String.class));
  }

  private String with(String option, String name) {
    return "--" + option + "=" + folder.resolve(name);
  }

  @Test
  void oneCommandLeadsToARunWithNoVariableSet() throws IOException {
    String done =
        setUp(
            0,
            with("sdk", "sdk"),
            with("ndk", "ndk"),
            with("hexagon-sdk", "6.4.0"),
            with("hexagon-tools", "tools"),
            "--lpai",
            "--direct",
            "htp",
            "--soc",
            "SM8850");

    assertThat(done).contains("ExecuTorch 1.5.1 works with QAIRT v2.49", "5 of 5", "Done.");
    assertThat(folder.resolve("sdk/lib/lpai-v6/signed/libQnnLpaiSkel.so")).exists();
    assertThat(kept.resolve("work/1.5.1/executorch/called"))
        .content()
        .contains("--skip_x86_64 --release", "--build_direct_mode 3 --soc_model SM8850")
        .contains("pip is " + kept.resolve("work/1.5.1/venv/bin/pip"));

    // A build that fails takes nothing away, and needs no --sdk any more.
    Files.writeString(folder.resolve("ndk/broken"), "");
    assertThat(setUp(2, with("ndk", "ndk"))).contains("build.sh", "the compiler is broken");

    Session session = Tools.sharing(variables());
    try (Worker _ = session.worker()) {
      Program program =
          Program.read(() -> session, SavedProgramTest.copyOfFormatOne(folder).toString());
      Tools.assertSelfChecksPass(program.run(device).compare());
      Program own =
          new Model(() -> session, ModelSource.example("topk"))
              .export()
              .quantize(Recipe.A8W8)
              .lower(Tools.HTP);
      assertThat(own.run(device.direct()).outputs()).hasSize(1);
      assertThat(phone.words()).contains("./qnn_executor_direct_runner");
    }
    assertThat(
            Tools.launch(
                0, variables(), "python", "-c", "import os; print(os.environ['QNN_SDK_ROOT'])"))
        .contains(folder.resolve("sdk").toString());

    setUp(0, "--forget");
    assertThat(kept).isEmptyDirectory();
    assertThat(folder.resolve("sdk/include/QNN/QnnInterface.h")).exists();
    Session forgotten = Tools.sharing(variables());
    assertThatThrownBy(() -> forgotten.preflight(device, Engine.HTP, Soc.SM8850).require())
        .hasMessageContainingAll("Run ./layerscope device-setup", "for x86 alone");
  }

  @Test
  void aDryRunPrintsTheStepsAndEveryMissingPrerequisiteIsNamedFirst() throws IOException {
    Files.writeString(folder.resolve("ndk/source.properties"), "Pkg.Revision = 27.2.12\r\n");
    assertThat(setUp(0, with("sdk", "sdk"), with("ndk", "ndk"), "--dry-run"))
        .containsPattern("warning +Android NDK .* is NDK 27")
        .containsSubsequence("refs/tags/v1.5.1", "-m venv", "build.sh --skip_x86_64");

    Files.move(folder.resolve("sdk"), folder.resolve("my sdk"));
    Files.delete(folder.resolve("ndk/build/cmake/android.toolchain.cmake"));
    phone.shell("git -C \"$1\" tag -d v1.5.1", folder.resolve("source").toString());
    assertThat(
            setUp(
                1,
                with("sdk", "my sdk"),
                with("ndk", "ndk"),
                with("hexagon-sdk", "none"),
                "--direct",
                "lpai",
                "--soc",
                "SM8650"))
        .containsPattern("FAILED +QAIRT SDK .*has a space")
        .containsPattern("FAILED +Android NDK .*has no build/cmake/android.toolchain.cmake")
        .containsPattern("FAILED +Hexagon SDK .*is not a folder")
        .containsPattern("FAILED +Hexagon tools .*--hexagon-tools")
        .containsPattern("FAILED +direct mode .*SM8650 has no LPAI")
        .containsPattern("FAILED +ExecuTorch's sources .*tag v1.5.1");
    assertThat(kept).doesNotExist();
  }
}
