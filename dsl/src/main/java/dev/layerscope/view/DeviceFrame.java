package dev.layerscope.view;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.device.AdbServer;
import dev.layerscope.device.Hardware;
import dev.layerscope.executorch.Chips;
import dev.layerscope.io.Job;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** An adb server's devices as a frame. */
public final class DeviceFrame {
  private DeviceFrame() {}

  public static Table of(AdbServer server) {
    Table table = new TextTable("Devices");
    Stream.of("serial", "SoC", "HTP", "LPAI", "state", "model")
        .forEach(name -> table.addColumns(StringColumn.create(name)));
    for (AdbServer.Listed listed : server.devices()) {
      List<String> cells = cells(server, listed);
      IntStream.range(0, cells.size()).forEach(i -> table.stringColumn(i).append(cells.get(i)));
    }
    return table;
  }

  private static List<String> cells(AdbServer server, AdbServer.Listed listed) {
    try {
      Hardware hardware = Hardware.of(server.connect(Optional.of(listed.serial())));
      Optional<Soc> soc = hardware.soc();
      return List.of(
          listed.serial(),
          soc.map(Soc::name).orElse(hardware.chip()),
          soc.map(chip -> "v" + Chips.htpVersion(chip)).orElse(""),
          soc.filter(Soc::hasLpai).map(_ -> "v" + Chips.LPAI_VERSION).orElse(""),
          listed.state(),
          hardware.model());
    } catch (LayerscopeException e) {
      Job.rethrowIfCancelled(e);
      return List.of(
          listed.serial(), "", "", "", listed.isReady() ? "not answering" : listed.state(), "");
    }
  }
}
