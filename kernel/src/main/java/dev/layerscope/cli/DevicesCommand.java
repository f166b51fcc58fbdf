package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tech.tablesaw.api.Table;

/** {@code layerscope devices}. */
@Command(name = "devices", description = "Lists the devices of an adb server.")
final class DevicesCommand implements Runnable {
  @Option(
      names = "--adb",
      paramLabel = "HOST[:PORT]",
      description = "The adb server, if it is not the local one.")
  @Nullable String server;

  @Override
  public void run() {
    Table devices = server == null ? Layerscope.devices() : Layerscope.devices(server);
    System.out.println(
        devices.isEmpty() ? "No device. Plug one in, with USB debugging switched on." : devices);
  }
}
