package dev.layerscope.cli;

import com.google.common.base.Strings;
import dev.layerscope.Layerscope;
import dev.layerscope.api.Device;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that choose a device. */
final class DeviceOptions {
  @Option(names = "--device", description = "Use the only device of the adb server.")
  boolean only;

  @Option(names = "--serial", paramLabel = "SERIAL", description = "Use this device.")
  @Nullable String serial;

  @Option(
      names = "--adb",
      paramLabel = "HOST[:PORT]",
      description = "The adb server, if it is not the local one.")
  @Nullable String server;

  @Option(
      names = "--build",
      paramLabel = "FOLDER",
      description =
          "ExecuTorch's build folder for the device; else EXECUTORCH_BUILD, or device-setup's.")
  @Nullable String build;

  @Option(
      names = "--direct",
      arity = "0..1",
      fallbackValue = "",
      paramLabel = "FOLDER",
      description = "Run in direct mode, with device-setup's build for the DSP, or this one.")
  @Nullable String direct;

  @Option(
      names = "--platform",
      paramLabel = "NAME",
      description = "The SDK's folder of libraries for the device, if not the usual one.")
  @Nullable String platform;

  @Option(
      names = "--under",
      paramLabel = "FOLDER",
      description = "The device's folder for the workspace; /data/local/tmp by default.")
  @Nullable String under;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "How long the runner may take for a batch; 300 by default.")
  @Nullable Long timeout;

  @Option(
      names = "--runner-flag",
      paramLabel = "WORD",
      description = "A further word for the runner: --runner-flag=--log_level=3.")
  List<String> flags = new ArrayList<>();

  /** Any of these options asks for a device. */
  Optional<Device> device() {
    if (!only
        && flags.isEmpty()
        && Stream.of(serial, server, build, direct, platform, under, timeout)
            .allMatch(Objects::isNull)) {
      return Optional.empty();
    }
    Device device = Layerscope.device(Strings.nullToEmpty(serial));
    device = server == null ? device : device.server(server);
    device = build == null ? device : device.build(build);
    if (direct != null) {
      device = direct.isEmpty() ? device.direct() : device.direct(direct);
    }
    device = platform == null ? device : device.platform(platform);
    device = under == null ? device : device.under(under);
    device = timeout == null ? device : device.timeoutSeconds(timeout);
    return Optional.of(flags.isEmpty() ? device : device.flags(flags.toArray(String[]::new)));
  }
}
