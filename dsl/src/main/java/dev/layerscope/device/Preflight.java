package dev.layerscope.device;

import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Ints;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.check.Check;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Cancellation;
import dev.layerscope.text.Numbers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds out in a second or two whether a device can run programs for one engine and chip. */
public final class Preflight {
  private static final long LEAST_FREE_BYTES = 1 << 20;
  private static final int ANDROID_11 = 30;

  private final List<Check> checks = new ArrayList<>();
  private @Nullable Deployment deployment;

  /** {@code sdk} is the user's QAIRT SDK, if there is one. */
  public Preflight(
      Device device,
      Engine engine,
      Soc soc,
      Optional<Path> sdk,
      RunnerBuilds builds,
      Map<String, String> variables) {
    Device.Options options = device.options();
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
    if (Objects.requireNonNullElse(Ints.tryParse(hardware.apiLevel()), ANDROID_11) < ANDROID_11) {
      checks.add(
          new Check(
              "Android",
              Check.Status.WARNING,
              "The device has API level %s, and ExecuTorch builds its runner for Android 11 (level %s). It may not start."
                  .formatted(hardware.apiLevel(), ANDROID_11)));
    }
    var found = new PayloadSearch(options, sdk, builds, variables);
    Payload payload = found.payload(hardware, engine, soc);
    checks.addAll(found.check(payload));
    if (engine == Engine.LPAI) {
      checks.add(
          hardware.root()
              ? Check.ok("root", "the device's shell is root's")
              : Check.failed(
                  "root",
                  "LPAI loads its libraries only for root, and the device's shell is not. Run `adb root`, which needs a development device with a userdebug build. A retail phone cannot run LPAI; it can run a rehearsal on its HTP."));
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

  private void fail(String subject, String message) {
    checks.add(Check.failed(subject, message));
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
