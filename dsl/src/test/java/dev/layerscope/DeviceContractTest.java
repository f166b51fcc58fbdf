package dev.layerscope;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.api.Device;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Io;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.Executable;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What is pushed and how the runner is called, as ExecuTorch's own tests do it. Each made-up file
 * holds its path.
 */
class DeviceContractTest extends OnPhone {
  private static final String BACKEND = "build/backends/qualcomm/libqnn_executorch_backend.so ";
  private static final String STUB =
      "build/examples/qualcomm/direct_executor_runner/libqnn_executorch_stub.so ";

  /** No LPAI or GPU program can be compiled here, so one for HTP goes their way. */
  @CanIgnoreReturnValue
  private Path run(Device on, Engine engine, boolean dumping) throws IOException {
    Session.withJob(
        job -> {
          ProgramRun run =
              small.run(Layerscope.emulator()).compare().data().source().analysis().run();
          Executable program =
              dumping
                  ? Executable.of(run.lower(job))
                  : Executable.plain(
                      Binary.of(small.writePte(storage.resolve("own.pte").toString(), on)),
                      run.lower(job).network());
          try (var dumps =
              CheckedPlace.of(phone.session.uncached(), on, engine, Soc.SM8850, job)
                  .open(program, run.samples())) {
            return dumps.keep(0, job);
          }
        });
    return Iterables.getOnlyElement(Io.list(storage.resolve("layerscope")));
  }

  private void assertPushed(Path workspace, String runner, String libraries) throws IOException {
    List<String> expected = Splitter.on(' ').splitToList(libraries);
    assertThat(Io.list(workspace))
        .map(file -> file.getFileName().toString().replaceAll("\\p{XDigit}{16}", "X"))
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(
                    Stream.of(runner, runner + ".farf", "program-X.pte"),
                    expected.stream().map(path -> Path.of(path).getFileName().toString()))
                .toList());
    expected.forEach(
        path -> assertThat(workspace.resolve(Path.of(path).getFileName())).hasContent(path));
    assertThat(workspace.resolve(runner + ".farf")).hasContent("0x0C");
  }

  private String command(Path workspace) throws IOException {
    return String.join(" ", phone.words())
        .replace(workspace.toString(), "W")
        .replaceAll("(run|program)-\\p{XDigit}+", "$1")
        .replaceAll("size \\d+", "size N");
  }

  private static String in(String folder, String... names) {
    return Stream.of(names).map(name -> folder + "/" + name).collect(joining(" "));
  }

  private static String common(String runner) {
    return ". . ./"
        + runner
        + " --model_path program.pte --input_list_path run-input_list.txt --output_folder_path W/run-outputs --etdump_path W/run-etdump.etdp --method_index 0";
  }

  @ParameterizedTest
  @CsvSource({
    "HTP,aarch64-android,libQnnHtp.so libQnnHtpV81Stub.so libQnnHtpPrepare.so,hexagon-v81/unsigned/libQnnHtpV81Skel.so",
    "HTP,aarch64-oe-linux-gcc11.2,libQnnHtp.so libQnnHtpV81Stub.so libQnnHtpPrepare.so,hexagon-v81/unsigned/libQnnHtpV81Skel.so",
    "LPAI,aarch64-android,libQnnLpai.so libQnnLpaiStub.so,lpai-v6/signed/libQnnLpaiSkel.so",
    "GPU,aarch64-android,libQnnGpu.so,"
  })
  void overRpc(Engine engine, String platform, String libraries, String skel) throws IOException {
    phone.set("ro.build.version.sdk", platform.endsWith("android") ? "35" : "");

    Path workspace = run(device, engine, true);

    assertPushed(
        workspace,
        "qnn_executor_runner",
        BACKEND
            + in("sdk/lib/" + platform, ("libQnnSystem.so " + libraries).split(" "))
            + (skel == null ? "" : " sdk/lib/" + skel));
    assertThat(command(workspace))
        .isEqualTo(
            common("qnn_executor_runner")
                + " --performance_output_path W/run-inference_speed.txt --dump_intermediate_outputs --debug_output_path W/run-debug_output.bin --debug_buffer_size N");
    assertThat(Long.parseLong(phone.words().getLast())).isBetween(2_000L, 10_000L);
  }

  @Test
  void lpaiInDirectMode() throws IOException {
    Path workspace = run(device.direct(phone.root.resolve("dsp").toString()), Engine.LPAI, false);

    assertPushed(
        workspace,
        "qnn_executor_direct_runner",
        STUB
            + in(
                "sdk/lib/lpai-v6/signed",
                "libqnn_executorch_backend.so",
                "libqnn_executorch_skel.so",
                "libQnnLpai.so",
                "libQnnSystem.so",
                "libc++abi.so.1",
                "libc++.so.1"));
    assertThat(command(workspace))
        .isEqualTo(common("qnn_executor_direct_runner") + " --domain_id 0");
  }

  @Test
  void htpInDirectMode() throws IOException {
    Path workspace = run(device.direct(phone.root.resolve("dsp").toString()), Engine.HTP, false);

    assertPushed(
        workspace,
        "qnn_executor_direct_runner",
        STUB
            + String.join(
                " ",
                in(
                    "dsp/backends/qualcomm",
                    "libqnn_executorch_backend.so",
                    "qnn_executorch/direct_mode/libqnn_executorch_skel.so"),
                in("sdk/lib/hexagon-v81/unsigned", "libQnnHtpV81.so", "libQnnSystem.so"),
                in(
                    "hexagon/Tools/target/hexagon/lib/v81/G0/pic",
                    "libc++abi.so.1",
                    "libc++.so.1")));
    assertThat(command(workspace))
        .isEqualTo(common("qnn_executor_direct_runner") + " --domain_id 3");
  }

  @Test
  void onlyWhatDiffersIsPushedAgainAndNothingElseIsDeleted() throws IOException {
    Path workspace = run(device, Engine.HTP, true);
    List<Path> others =
        List.of(
            Files.writeString(storage.resolve("run-12345678-mine"), "mine"),
            Files.writeString(workspace.resolve("mine.pte"), "mine"));
    Object kept = Files.getAttribute(workspace.resolve("libQnnHtp.so"), "unix:ino");
    Files.writeString(workspace.resolve("libQnnSystem.so"), "stale");

    run(device, Engine.HTP, true);

    assertThat(Files.getAttribute(workspace.resolve("libQnnHtp.so"), "unix:ino")).isEqualTo(kept);
    assertThat(workspace.resolve("libQnnSystem.so"))
        .hasContent("sdk/lib/aarch64-android/libQnnSystem.so");
    assertThat(others).allMatch(Files::exists);
  }

  @Test
  void theCommandLineTakesTheSameWay(@TempDir Path folder) throws IOException {
    var sdk =
        Map.of(
            "QNN_SDK_ROOT",
            phone.root.resolve("sdk").toString(),
            "ADB_SERVER_SOCKET",
            "tcp:" + Phone.SERVER);

    String report =
        Tools.launch(
            0,
            sdk,
            "compare",
            SavedProgramTest.copyOfFormatOne(folder).toString(),
            "--serial",
            Phone.SERIAL,
            "--adb",
            Phone.SERVER,
            "--build",
            phone.root.resolve("build").toString(),
            "--under",
            storage.toString(),
            "--runner-flag=--log_level=2");

    assertThat(report)
        .contains("an LPAI rehearsal (a device's HTP)", "D equals the program that ships");
    assertThat(phone.words().getLast()).startsWith("--log_level=");
    assertThat(Tools.launch(0, sdk, "devices")).contains(Phone.SERIAL, "SM8850");
    assertThat(Tools.launch(0, sdk, "doctor"))
        .containsPattern("ok +one operator on HTP")
        .containsPattern("ok +chip +SM8850")
        .containsPattern("warning +runner .*EXECUTORCH_BUILD");
  }
}
