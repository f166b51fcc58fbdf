package dev.layerscope.cli;

import dev.layerscope.api.Soc;
import dev.layerscope.check.Check;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Io;
import dev.layerscope.session.Session;
import dev.layerscope.setup.DeviceSetup;
import dev.layerscope.setup.SetupRequest;
import dev.layerscope.setup.SetupRequest.Folder;
import dev.layerscope.view.CheckViews;
import dev.layerscope.worker.Installation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope device-setup}. */
@Command(
    name = "device-setup",
    sortOptions = false,
    description = {
      "Fetches ExecuTorch, builds its runner for a device, and remembers the result and the SDK.",
      "Each folder may also be given in the variable that its option names."
    },
    footer = "%nExit status: 0 done, 1 a prerequisite is missing, 2 a step failed.")
final class DeviceSetupCommand implements Callable<Integer> {
  /** The engines that have a direct mode. */
  enum Dsp {
    HTP,
    LPAI
  }

  @Option(
      names = "--sdk",
      paramLabel = "FOLDER",
      description = "Qualcomm's QAIRT SDK (QNN_SDK_ROOT).")
  @Nullable String sdk;

  @Option(
      names = "--ndk",
      paramLabel = "FOLDER",
      description = "The Android NDK (ANDROID_NDK_ROOT).")
  @Nullable String ndk;

  @Option(names = "--lpai", description = "Also sign LPAI's library, for a development device.")
  boolean lpai;

  @Option(
      names = "--direct",
      paramLabel = "htp|lpai",
      description = "Also build direct mode for this engine.")
  @Nullable Dsp direct;

  @Option(
      names = "--soc",
      paramLabel = "SOC",
      description = "The device's chip, which direct mode needs.")
  @Nullable Soc soc;

  @Option(
      names = "--hexagon-sdk",
      paramLabel = "FOLDER",
      description = "The Hexagon SDK, for --lpai and --direct (HEXAGON_SDK_ROOT).")
  @Nullable String hexagonSdk;

  @Option(
      names = "--hexagon-tools",
      paramLabel = "FOLDER",
      description = "Its tools/HEXAGON_Tools/VERSION, for --direct (HEXAGON_TOOLS_ROOT).")
  @Nullable String hexagonTools;

  @Option(
      names = "--embedded-linux",
      description = "Build for OpenEmbedded Linux, and not for Android.")
  boolean embeddedLinux;

  @Option(
      names = "--host-sysroot",
      paramLabel = "FOLDER",
      description = "The cross-compiler's sysroot, for --embedded-linux (TOOLCHAIN_ROOT_HOST).")
  @Nullable String hostSysroot;

  @Option(
      names = "--target-sysroot",
      paramLabel = "FOLDER",
      description = "The device's sysroot, for --embedded-linux (TOOLCHAIN_ROOT_TARGET).")
  @Nullable String targetSysroot;

  @Option(
      names = "--source",
      paramLabel = "REPOSITORY",
      description = "A mirror of ExecuTorch's git repository.")
  String source = "https://github.com/pytorch/executorch.git";

  @Option(
      names = "--dry-run",
      description = "Check the prerequisites and print the steps, but run none.")
  boolean dryRun;

  @Option(
      names = "--forget",
      description = "Delete what was built, and go back to the bundled libraries.")
  boolean forget;

  @Override
  public Integer call() {
    Installation tools = Installation.from(System.getenv());
    if (forget) {
      if (!dryRun) {
        DeviceSetup.forget(new Session(tools));
      }
      System.out.println(
          (dryRun ? "Would delete" : "Deleted") + " the set-up in " + tools.deviceSetup());
      return Main.NOTHING_WRONG;
    }
    var setup = new DeviceSetup(new Session(tools.withSdk(tools.bundledSdk())), request(tools));
    List<Check> checks = setup.prerequisites();
    System.out.println(CheckViews.text(checks) + "\n");
    if (dryRun) {
      setup.plan().forEach(System.out::println);
    }
    if (checks.stream().anyMatch(Check::hasFailed)) {
      return Main.FINDINGS;
    }
    if (!dryRun) {
      setup.run(System.out::println);
      System.out.println(
          "Done. Now connect the device, and run ./layerscope doctor --device"
              + (direct == null ? "" : ", and again with --direct")
              + (lpai || direct == Dsp.LPAI ? ". For LPAI, run `adb root` first." : "."));
    }
    return Main.NOTHING_WRONG;
  }

  private SetupRequest request(Installation tools) {
    var folders = new EnumMap<Folder, Path>(Folder.class);
    if (!tools.sdk().bundled()) {
      folders.put(Folder.QNN_SDK_ROOT, tools.sdk().root());
    }
    for (Folder folder : Folder.values()) {
      Optional.ofNullable(option(folder))
          .or(() -> Optional.ofNullable(tools.variables().get(folder.name())))
          .ifPresent(name -> folders.put(folder, Io.path(name).toAbsolutePath().normalize()));
    }
    Path local = Io.path(source).toAbsolutePath();
    return new SetupRequest(
        Map.copyOf(folders),
        Files.isDirectory(local) ? local.toString() : source,
        embeddedLinux,
        lpai,
        Optional.ofNullable(direct).map(dsp -> Engine.valueOf(dsp.name())),
        Optional.ofNullable(soc));
  }

  private @Nullable String option(Folder folder) {
    return switch (folder) {
      case QNN_SDK_ROOT -> sdk;
      case ANDROID_NDK_ROOT -> ndk;
      case HEXAGON_SDK_ROOT -> hexagonSdk;
      case HEXAGON_TOOLS_ROOT -> hexagonTools;
      case TOOLCHAIN_ROOT_HOST -> hostSysroot;
      case TOOLCHAIN_ROOT_TARGET -> targetSysroot;
    };
  }
}
