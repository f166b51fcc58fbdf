package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The real LPAI target, as far as it goes without Qualcomm's LPAI libraries. */
class LpaiTest {
  private static final Target LPAI = Layerscope.lpai(Soc.SM8850);
  private static final String[] BOTH_WAYS_ON = {"QNN_SDK_ROOT", "lpai(SM8850).rehearsal()"};

  @TempDir Path sdk;

  /** An SDK with the real HTP libraries, and empty files in place of LPAI's. */
  private Path libraries() throws IOException {
    Path libraries = Files.createDirectories(sdk.resolve("lib/x86_64-linux-clang"));
    Path real = Tools.SHARED.installation().sdk().libraries().toRealPath();
    for (String name : List.of("libQnnHtp.so", "libQnnSystem.so", "../onnxruntime_qnn.libs")) {
      Files.createSymbolicLink(libraries.resolve(name), real.resolve(name));
    }
    for (String name : List.of("libQnnLpai.so", "libQnnLpaiPrepare_v6.so", "libQnnLpaiSim_v6.so")) {
      Files.createFile(libraries.resolve(name));
    }
    return libraries;
  }

  private static Quantized simple(Session session) {
    return new Model(() -> session, ModelSource.example("simple")).export().quantize(Recipe.A8W8);
  }

  private Session withSdk() {
    return Tools.with(Map.of("QNN_SDK_ROOT", sdk.toString()));
  }

  @Test
  void withoutTheSdkBothWaysOnAreNamed() {
    assertThatThrownBy(() -> simple(Tools.SHARED).lower(LPAI))
        .hasMessageContainingAll(BOTH_WAYS_ON);
    assertThatThrownBy(() -> simple(Tools.SHARED).compare(LPAI))
        .hasMessageContainingAll(BOTH_WAYS_ON);
  }

  @Test
  void aChipWithoutLpaiIsRefused() {
    assertThatThrownBy(() -> Layerscope.lpai(Soc.SM8650))
        .hasMessageContainingAll("SM8650 has no LPAI", "SM8850", "SAR2230P");
  }

  @Test
  void lpaiHasNoFp16() {
    assertThatThrownBy(
            () -> Tools.model("simple").export().quantize(Recipe.FP16).lower(LPAI.rehearsal()))
        .hasMessageContaining("LPAI has no fp16");
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.37.0", "2.4.1", "1.99"})
  void anOldSdkIsRefused(String version) throws IOException {
    libraries();
    Files.writeString(sdk.resolve("sdk.yaml"), "product: QAIRT\r\nversion: " + version + "\r\n");

    assertThatThrownBy(() -> simple(withSdk()).lower(LPAI))
        .hasMessageContaining("is version " + version)
        .hasMessageContainingAll(BOTH_WAYS_ON);
  }

  @Test
  void aMissingLibraryIsNamed() throws IOException {
    Files.delete(libraries().resolve("libQnnLpaiSim_v6.so"));
    Files.writeString(sdk.resolve("sdk.yaml"), "version: 2.39.0\n");

    assertThatThrownBy(() -> simple(withSdk()).lower(LPAI))
        .hasMessageContaining("has no libQnnLpaiSim_v6.so");
  }

  @Test
  void aFolderThatIsNoSdkIsRefusedForHtpToo() {
    assertThatThrownBy(() -> simple(withSdk()).lower(Tools.HTP))
        .hasMessageContainingAll("has no libQnnHtp.so", "unset it");
  }

  @Test
  @Tag("slow")
  void anSdkThatNeedsThePlainLibcxxLoads() throws Exception {
    Path libraries = sdk.resolve("lib/x86_64-linux-clang");
    Tools.python(
        sdk,
        Tools.PYTHON_SOURCES.resolve("plain_libcxx.py").toString(),
        Tools.SHARED.installation().sdk().libraries().toString(),
        libraries.toString());
    String load =
        "import ctypes; print(ctypes.CDLL('%s/libQnnHtp.so'), open('/proc/self/maps').read())"
            .formatted(libraries);

    Session session = withSdk();
    try (Worker _ = session.worker()) {
      Tools.assertFullReport(Tools.compare(simple(session).lower(Tools.HTP)));
    }
    // It is the wheel's runtime that loads, also on a system that has one of its own.
    assertThat(Tools.launch(0, Map.of("QNN_SDK_ROOT", sdk.toString()), "python", "-c", load))
        .contains("onnxruntime_qnn.libs/libc++-");
  }

  @Test
  @Tag("slow")
  void withAnSdkLoweringGoesToLpaisOwnLibraryAndNeverFallsBack() throws IOException {
    libraries();
    Session session = withSdk();
    try (Worker _ = session.worker()) {
      assertThatThrownBy(() -> simple(session).lower(LPAI).run(Layerscope.emulator()).compare())
          .hasMessageContainingAll(
              "Cannot lower the model for lpai(SM8850)", "kLpaiBackend", "libQnnLpai.so");
    }
  }

  @Test
  @Tag("slow")
  void itsOptionsReachExecuTorchAndItsEnvironmentFollowsThePlace() throws Exception {
    libraries();
    Session session = withSdk();
    Target tuned = LPAI.fps(30).ftrtRatio(20).nonRealTime().hardAffinity().cores(0, 2);
    try (Worker _ = session.worker()) {
      Quantized quantized = simple(session);
      Path script = quantized.lower(tuned).writeScript(sdk.resolve("ship.py").toString());
      var model = new ModelProgram(quantized.model(), tuned, Optional.empty());

      assertThat(
              Tools.python(
                  sdk,
                  Tools.PYTHON_SOURCES.resolve("lpai_options.py").toString(),
                  script.toString()))
          .contains("options: 30 20 kNonRealTime kHard 5 kArm");
      assertThat(
              Stream.of(
                  Layerscope.emulator(), Layerscope.device(), Layerscope.device().direct("dsp")))
          .map(place -> Session.withJob(job -> model.build(place, job)).plan().mode().environment())
          .containsExactly(Environment.X86, Environment.ARM, Environment.ADSP);
    }
    assertThatThrownBy(() -> Tools.HTP.fps(30)).hasMessageContaining("Only LPAI");
  }
}
