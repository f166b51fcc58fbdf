package dev.layerscope.device;

import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.Engine;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The files that a device needs beside a program, as ExecuTorch's own tests push them.
 *
 * @param engine the part of the chip that runs
 * @param sdk the SDK's {@code lib} folder
 * @param platform the folder in {@code sdk} for the device's system
 * @param build ExecuTorch's build folder for that system
 * @param direct what direct mode needs besides
 */
record Payload(
    Engine engine, Soc soc, Path sdk, String platform, Path build, Optional<Direct> direct) {
  private static final String BACKEND = "libqnn_executorch_backend.so";
  private static final String SKEL = "libqnn_executorch_skel.so";
  private static final String SYSTEM = "libQnnSystem.so";
  private static final List<String> LIBCXX = List.of("libc++abi.so.1", "libc++.so.1");

  /** ExecuTorch's build folder for the DSP, and Hexagon's tools. */
  record Direct(Path build, Path tools) {}

  /** The SDK's folder for a device: Android's, or the newest one for embedded Linux that it has. */
  static String platformOf(Hardware hardware, Path sdk) {
    String older = "aarch64-oe-linux-gcc9.3";
    String newer = "aarch64-oe-linux-gcc11.2";
    return hardware.android()
        ? "aarch64-android"
        : Files.exists(sdk.resolve(older)) && !Files.exists(sdk.resolve(newer)) ? older : newer;
  }

  Path runner() {
    return built().getFirst();
  }

  /** What the user has built from ExecuTorch's sources. The runner comes first. */
  List<Path> built() {
    return direct
        .map(dsp -> builtForDirectMode(build, dsp.build(), engine))
        .orElseGet(() -> builtIn(build));
  }

  static List<Path> builtIn(Path build) {
    return List.of(
        build.resolve("examples/qualcomm/executor_runner/qnn_executor_runner"),
        build.resolve("backends/qualcomm/" + BACKEND));
  }

  static List<Path> builtForDirectMode(Path build, Path dspBuild, Engine engine) {
    Path runner =
        build.resolve("examples/qualcomm/direct_executor_runner/qnn_executor_direct_runner");
    Path stub = runner.resolveSibling("libqnn_executorch_stub.so");
    Path backend = dspBuild.resolve("backends/qualcomm");
    return engine == Engine.LPAI
        ? List.of(runner, stub)
        : List.of(
            runner,
            stub,
            backend.resolve(BACKEND),
            backend.resolve("qnn_executorch/direct_mode/" + SKEL));
  }

  /** What comes from Qualcomm as it is. */
  List<Path> libraries() {
    int version = Chips.htpVersion(soc);
    String htp = "libQnnHtpV" + version;
    Path hexagon = sdk.resolve("hexagon-v" + version + "/unsigned");
    if (direct.isPresent()) {
      Path libcxx =
          direct.get().tools().resolve("Tools/target/hexagon/lib/v" + version + "/G0/pic");
      Stream<Path> qnn = Stream.of(htp + ".so", SYSTEM).map(hexagon::resolve);
      return engine == Engine.LPAI
          ? List.of()
          : Stream.concat(qnn, LIBCXX.stream().map(libcxx::resolve)).toList();
    }
    Stream<String> own =
        switch (engine) {
          case HTP -> Stream.of("libQnnHtp.so", htp + "Stub.so", "libQnnHtpPrepare.so");
          case LPAI -> Stream.of("libQnnLpai.so", "libQnnLpaiStub.so");
          case GPU -> Stream.of("libQnnGpu.so");
        };
    return Stream.concat(
            Stream.concat(Stream.of(SYSTEM), own).map(sdk.resolve(platform)::resolve),
            engine == Engine.HTP ? Stream.of(hexagon.resolve(htp + "Skel.so")) : Stream.empty())
        .toList();
  }

  /** What LPAI loads only if the user has signed it. */
  List<Path> signed() {
    return engine == Engine.LPAI ? signed(sdk, direct.isPresent()) : List.of();
  }

  static List<Path> signed(Path sdk, boolean direct) {
    Stream<String> names =
        direct
            ? Stream.concat(Stream.of(BACKEND, SKEL, "libQnnLpai.so", SYSTEM), LIBCXX.stream())
            : Stream.of("libQnnLpaiSkel.so");
    return names.map(sdk.resolve("lpai-v" + Chips.LPAI_VERSION + "/signed")::resolve).toList();
  }

  List<Path> files() {
    return Stream.of(built(), libraries(), signed()).flatMap(List::stream).toList();
  }

  /** The name of the workspace. RPC mode and direct mode have different files of the same name. */
  String folder() {
    return engine.name().toLowerCase(Locale.ROOT) + (direct.isPresent() ? "-direct" : "");
  }
}
