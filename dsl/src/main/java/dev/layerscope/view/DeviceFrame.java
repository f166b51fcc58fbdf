package dev.layerscope.view;

import dev.layerscope.api.Soc;
import dev.layerscope.device.DeviceSummary;
import dev.layerscope.device.Hardware;
import dev.layerscope.executorch.Chips;
import java.util.List;
import java.util.Optional;
import tech.tablesaw.api.Table;

/** An adb server's devices as a frame. */
public final class DeviceFrame {
  private DeviceFrame() {}

  public static Table of(List<DeviceSummary> devices) {
    TextTable table =
        TextTable.withTextColumns("Devices", "serial", "SoC", "HTP", "LPAI", "state", "model");
    for (DeviceSummary device : devices) {
      Optional<Hardware> hardware = device.hardware();
      Optional<Soc> soc = hardware.flatMap(Hardware::soc);
      boolean silent = hardware.isEmpty() && device.listed().isReady();
      table.addTextRow(
          device.listed().serial(),
          soc.map(Soc::name).or(() -> hardware.map(Hardware::chip)).orElse(""),
          soc.map(chip -> "v" + Chips.htpVersion(chip)).orElse(""),
          soc.filter(Soc::hasLpai).map(_ -> "v" + Chips.LPAI_VERSION).orElse(""),
          silent ? "not answering" : device.listed().state(),
          hardware.map(Hardware::model).orElse(""));
    }
    return table;
  }
}
