package dev.layerscope.device;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.check.Check;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.text.Numbers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds out in a second or two whether a device can run programs for one engine and chip. */
public final class Preflight {
  private static final long LEAST_FREE_BYTES = 1 << 20;
  private static final String BUILD_VARIABLE = "EXECUTORCH_BUILD";

  private final Device.Options options;
  private final Map<String, String> variables;
  private final List<Check> checks = new ArrayList<>();
  private @Nullable Deployment deployment;

  /** {@code sdk} is the user's QAIRT SDK, if there is one. */
  public Preflight(
      Device device, Engine engine, Soc soc, Optional<Path> sdk, Map<String, String> variables) {
    this.options = device.options();
    this.variables = variables;
    Adb adb;
    Hardware hardware;
    try {
      adb = connect(device, variables);
      hardware = Hardware.of(adb);
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      fail("device", String.valueOf(e.getMessage()));
      return;
    }
    String name = (hardware.serial() + " " + hardware.model()).strip();
    checks.add(Check.ok("device", name + (hardware.android() ? ", Android" : ", embedded Linux")));
    checks.add(chip(hardware, soc));
    Payload payload = checkFiles(hardware, engine, soc, sdk);
    if (engine == Engine.LPAI) {
      checks.add(
          hardware.root()
              ? Check.ok("root", "the device's shell is root's")
              : Check.failed(
                  "root",
                  "LPAI loads its libraries only for root, and the device's shell is not. Run `adb root`, which needs a userdebug build."));
    }
    if (checks.stream().noneMatch(Check::hasFailed)) {
      String folder = options.folder().replaceFirst("/+$", "") + "/layerscope/" + payload.folder();
      List<Workspace.Item> files = payload.files().stream().map(Workspace.Item::of).toList();
      var ready =
          new Deployment(adb, hardware, new Workspace(adb, folder), payload, files, options);
      checks.add(Check.of("free space", () -> adb.doing("prepare " + folder, () -> space(ready))));
      deployment = ready;
    }
  }

  public static Adb connect(Device device, Map<String, String> variables) {
    Optional<String> serial =
        device.options().serial().or(() -> Optional.ofNullable(variables.get("ANDROID_SERIAL")));
    return AdbServer.of(device.options().server(), variables).connect(serial);
  }

  public List<Check> checks() {
    return List.copyOf(checks);
  }

  /** The device, ready to run; or an error with every check that failed. */
  public Deployment require() {
    List<String> failures = checks.stream().filter(Check::hasFailed).map(Check::found).toList();
    if (deployment == null || !failures.isEmpty()) {
      throw new LayerscopeException(
          failures.size() == 1
              ? failures.getFirst()
              : failures.stream()
                  .collect(joining("\n- ", "The device cannot run the program yet:\n- ", "")));
    }
    return deployment;
  }

  private static Check chip(Hardware hardware, Soc wanted) {
    Soc found = hardware.soc().orElse(null);
    if (found == null) {
      return new Check(
          "chip",
          Check.Status.WARNING,
          "The device calls its chip '%s', which ExecuTorch does not know. Check yourself that a program for %s suits it."
              .formatted(hardware.chip(), wanted));
    }
    return found == wanted
        ? Check.ok("chip", found + ", HTP v" + Chips.htpVersion(found))
        : Check.failed(
            "chip",
            "The program is for %s, but %s has a %s. Lower it for %s."
                .formatted(wanted, hardware.serial(), found, found));
  }

  private Payload checkFiles(Hardware hardware, Engine engine, Soc soc, Optional<Path> sdk) {
    Optional<Path> build =
        options.build().or(() -> Optional.ofNullable(variables.get(BUILD_VARIABLE))).map(Io::path);
    Optional<Path> tools = Optional.ofNullable(variables.get("HEXAGON_TOOLS_ROOT")).map(Io::path);
    Path nowhere = Path.of("");
    Path libraries = sdk.orElse(nowhere).resolve("lib");
    var payload =
        new Payload(
            engine,
            soc,
            libraries,
            options.platform().orElseGet(() -> Payload.platformOf(hardware, libraries)),
            build.orElse(nowhere),
            options
                .direct()
                .map(folder -> new Payload.Direct(Io.path(folder), tools.orElse(nowhere))));
    boolean direct = options.direct().isPresent();
    if (build.isEmpty()) {
      fail(
          "runner",
          "The runner comes from ExecuTorch's build folder for the device, and none is named. Build it as docs/devices.md says, then set %s or use device().build(folder)."
              .formatted(BUILD_VARIABLE));
    } else {
      String remedy =
          "Build ExecuTorch for the device%s, as docs/devices.md says."
              .formatted(direct ? " in direct mode" : "");
      checks.add(present("runner", payload.built(), remedy));
    }
    if (sdk.isEmpty()) {
      fail(
          "libraries",
          "The bundled libraries are for x86 alone. Download Qualcomm's QAIRT SDK and set QNN_SDK_ROOT: it then both compiles the program and gives the device's libraries.");
    } else if (direct && engine == Engine.GPU) {
      fail(
          "libraries",
          "Direct mode runs on a DSP, and the program is for the GPU. Leave direct(...) out.");
    } else if (direct && engine == Engine.HTP && tools.isEmpty()) {
      fail(
          "libraries",
          "Direct mode takes libc++ from the Hexagon SDK's tools. Set HEXAGON_TOOLS_ROOT to their folder.");
    } else if (!payload.libraries().isEmpty()) {
      String remedy =
          "Use a QAIRT SDK that supports %s and this system, or name another of its folders with platform(...)."
              .formatted(soc);
      checks.add(present("libraries", payload.libraries(), remedy));
    }
    if (sdk.isPresent() && engine == Engine.LPAI) {
      String flags = direct ? "--direct_mode --htp_arch v" + Chips.htpVersion(soc) + " " : "";
      String remedy =
          "Sign with ExecuTorch's backends/qualcomm/scripts/sign_library.sh %s--lpai_arch v%s."
              .formatted(flags, Chips.LPAI_VERSION);
      checks.add(present("signed skel", payload.signed(), remedy));
    }
    return payload;
  }

  private void fail(String subject, String message) {
    checks.add(Check.failed(subject, message));
  }

  private static Check present(String subject, List<Path> files, String remedy) {
    List<String> absent =
        files.stream().filter(file -> !Files.isRegularFile(file)).map(Path::toString).toList();
    return absent.isEmpty()
        ? Check.ok(
            subject,
            files.stream().map(file -> String.valueOf(file.getFileName())).collect(joining(", ")))
        : Check.failed(subject, "There is no " + String.join(", ", absent) + ". " + remedy);
  }

  private static String space(Deployment deployment) throws IOException {
    Workspace workspace = deployment.workspace();
    workspace.open();
    long needed = LEAST_FREE_BYTES;
    for (Workspace.Item item : workspace.missing(deployment.files())) {
      needed += item.file().toFile().length();
    }
    long free = workspace.freeBytes();
    if (free < needed) {
      throw new IOException(deployment.diskFullMessage(free, needed));
    }
    return Numbers.megabytes(free) + " in " + workspace.folder();
  }
}
