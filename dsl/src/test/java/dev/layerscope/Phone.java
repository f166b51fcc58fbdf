package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.device.AdbServer;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A real adbd behind a real adb server, with a made-up SDK and build folder. The runner that is
 * pushed notes how it was called, and does what {@link #behave} says: by default it runs on the
 * emulator.
 */
final class Phone implements AutoCloseable {
  static final String SERVER = "127.0.0.1:15037";
  static final String SERIAL = "127.0.0.1:15555";

  private static final List<String> MADE_UP =
      List.of(
          "sdk/lib/{aarch64-android,aarch64-oe-linux-gcc11.2}/libQnn{System,Htp,HtpPrepare,HtpV81Stub,HtpV79Stub,Gpu,Lpai,LpaiStub,Cpu}.so",
          "sdk/lib/hexagon-v81/unsigned/libQnn{HtpV81Skel,HtpV81,System}.so",
          "sdk/lib/lpai-v6/{signed,unsigned}/{libQnn{LpaiSkel,Lpai,System}.so,libqnn_executorch_{backend,skel}.so,libc++{,abi}.so.1}",
          "{build,dsp}/backends/qualcomm/libqnn_executorch_backend.so",
          "build/examples/qualcomm/direct_executor_runner/libqnn_executorch_stub.so",
          "dsp/backends/qualcomm/qnn_executorch/direct_mode/libqnn_executorch_skel.so",
          "hexagon/Tools/target/hexagon/lib/v81/G0/pic/libc++{,abi}.so.1");

  final Path root;
  final Session session;

  private final Process server;
  private Process adbd;

  Phone() throws IOException {
    assertThat(System.getenv("LAYERSCOPE_ISOLATED"))
        .as("adbd must only start in isolation")
        .isNotNull();
    root = Files.createTempDirectory("phone");
    // adbd runs as nobody, who may not be able to enter the folders above the tools.
    shell(
        "chmod 755 . && mkdir -m 777 control storage && mkdir env tools bin && mount --bind -o ro \"$LAYERSCOPE_ENV\" env && mount --bind -o ro \"$LAYERSCOPE_TEST_DEVICE\" tools");
    shell(
        "for file in "
            + String.join(" ", MADE_UP)
            + "; do mkdir -p ${file%/*} && echo $file > $file; done");
    Files.createSymbolicLink(
        root.resolve("sdk/lib/x86_64-linux-clang"),
        Tools.SHARED.installation().sdk().libraries().toRealPath());
    script("bin/getprop", "cat \"$control/$1\"");
    script(
        "bin/logcat", "printf '%s\\n' \"$@\" > \"$control/logcat-words\"; cat \"$control/logcat\"");
    script("bin/id", "cat \"$control/user\"");
    for (String runner :
        List.of(
            "executor_runner/qnn_executor_runner",
            "direct_executor_runner/qnn_executor_direct_runner")) {
      script(
          "build/examples/qualcomm/" + runner,
          """
          printf '%s\\n' "$LD_LIBRARY_PATH $ADSP_LIBRARY_PATH" "$0" "$@" > "$control/words"
          list=$4
          export LOGCAT=$control/logcat
          case $0 in *direct*) export DIRECT_MODE=1 ;; esac
          wc -l < "$list" >> "$control/batches"
          env=$control/../env
          libraries=$(printf %s: "$env"/lib/python3.*/site-packages/executorch/lib "$env"/lib/python3.*/site-packages/onnxruntime_qnn)$env/lib
          real() { LD_LIBRARY_PATH=$libraries "$control/../tools/runner" "$@"; }
          . "$control/behaviour"
          """);
    }
    session =
        Tools.sharing(
            Map.of(
                "QNN_SDK_ROOT",
                root.resolve("sdk").toString(),
                "LAYERSCOPE_HOME",
                root.resolve("home").toString(),
                "ADB_SERVER_SOCKET",
                "tcp:" + SERVER,
                "EXECUTORCH_BUILD",
                root.resolve("build").toString(),
                "HEXAGON_TOOLS_ROOT",
                root.resolve("hexagon").toString(),
                "ANDROID_SERIAL",
                ""));
    server = start("adb", "-L", "tcp:localhost:15037", "server", "nodaemon");
    adbd = plugIn();
    reset();
  }

  /** A healthy SM8850 with Android and root, and a new folder on it. */
  @CanIgnoreReturnValue
  Path reset() throws IOException {
    if (!adbd.isAlive()) {
      adbd = plugIn();
    }
    set("ro.soc.model", "SM8850");
    set("ro.build.version.sdk", "35");
    set("user", "0");
    behave("real \"$@\"");
    Files.deleteIfExists(root.resolve("control/batches"));
    Files.deleteIfExists(root.resolve("control/logcat"));
    Files.deleteIfExists(root.resolve("dsp/CMakeCache.txt"));
    Path folder = Files.createTempDirectory(root.resolve("storage"), "it's $HOME; `x` ");
    return Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
  }

  void set(String property, String value) throws IOException {
    Files.writeString(root.resolve("control").resolve(property), value + "\n");
  }

  /**
   * What the runner does, as shell. {@code real} runs on the emulator, and {@code $list} is the
   * input list.
   */
  void behave(String script) throws IOException {
    set("behaviour", script);
  }

  /** The build folder for direct mode, which says that it is for the DSP of this number. */
  String directBuild(int domain) throws IOException {
    Files.writeString(
        root.resolve("dsp/CMakeCache.txt"), "DSP_TYPE:UNINITIALIZED=" + domain + "\n");
    return root.resolve("dsp").toString();
  }

  /** The shell that pulls the cable. */
  String unplug() {
    return "kill -9 " + adbd.pid();
  }

  /** The last call of the runner: its library paths, then its words. */
  List<String> words() throws IOException {
    return Files.readAllLines(root.resolve("control/words"));
  }

  /** How many samples each call of the runner had since this was last asked. */
  List<Integer> batches() throws IOException {
    Path file = root.resolve("control/batches");
    List<Integer> sizes =
        Files.exists(file)
            ? Files.readAllLines(file).stream().map(Integer::valueOf).toList()
            : List.of();
    Files.deleteIfExists(file);
    return sizes;
  }

  void adb(String... words) throws IOException {
    start(
            Lists.asList("adb", "-P", Lists.asList("15037", words).toArray(String[]::new))
                .toArray(String[]::new))
        .onExit()
        .join();
  }

  /** Waits until the server lists a device in a state. */
  void await(String serial, String state) throws IOException {
    for (int tries = 0; ; tries++) {
      try {
        if (AdbServer.of(Optional.of(SERVER), Map.of())
            .devices()
            .contains(new AdbServer.Listed(serial, state))) {
          return;
        }
        if (state.equals("device")) {
          adb("disconnect", serial);
          adb("connect", serial);
        }
      } catch (LayerscopeException e) {
        assertThat(server.isAlive()).as(e.getMessage()).isTrue();
      }
      assertThat(tries).as(Files.readString(root.resolve("log"))).isLessThan(600);
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
    }
  }

  private Process plugIn() throws IOException {
    Process started = start("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "adbd");
    await(SERIAL, "device");
    return started;
  }

  private Process start(String... words) throws IOException {
    Path debian = root.resolve("tools/debian/usr/lib");
    List<String> command =
        Stream.of(words)
            .map(
                word ->
                    word.matches("adbd?")
                        ? debian.resolve("android-sdk/platform-tools/" + word).toString()
                        : word)
            .toList();
    var builder =
        new ProcessBuilder(command)
            .directory(root.toFile())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(root.resolve("log").toFile()));
    builder.environment().clear();
    builder
        .environment()
        .putAll(
            Map.of(
                "LD_LIBRARY_PATH",
                debian + "/x86_64-linux-gnu/android:" + debian + "/x86_64-linux-gnu",
                "PATH",
                root + "/bin:/usr/bin:/bin",
                "HOME",
                root.toString(),
                "ADBD_PORT",
                "15555",
                "ADB_MDNS",
                "0",
                "ADB_EMU",
                "0",
                "ADB_USB",
                "0"));
    return builder.start();
  }

  private void script(String name, String text) throws IOException {
    Path file = root.resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, "#!/bin/sh\ncontrol=" + root + "/control\n" + text + "\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  void shell(String script, String... words) throws IOException {
    Process bash =
        new ProcessBuilder(
                Lists.asList(
                    "bash", "-c", Lists.asList(script, "bash", words).toArray(String[]::new)))
            .directory(root.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(bash.getInputStream().readAllBytes(), UTF_8);
    assertThat(bash.onExit().join().exitValue()).as(output).isZero();
  }

  @Override
  public void close() throws IOException {
    session.worker().close();
    Stream.of(adbd, server).forEach(process -> process.destroyForcibly().onExit().join());
    shell("umount --lazy env tools && rm -rf --one-file-system \"$PWD\"");
  }
}
