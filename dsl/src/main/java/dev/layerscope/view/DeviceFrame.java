package dev.layerscope.view;

import dev.layerscope.api.Soc;
import dev.layerscope.device.DeviceSummary;
import dev.layerscope.device.Hardware;
import dev.layerscope.executorch.Chips;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** An adb server's devices as a frame. */
public final class DeviceFrame {
  private DeviceFrame() {}

  public static Table of(List<DeviceSummary> devices) {
    BiFunction<String, Function<DeviceSummary, Optional<String>>, StringColumn> column =
        (name, cell) ->
            StringColumn.create(
                name, devices.stream().map(device -> cell.apply(device).orElse("")));
    Function<DeviceSummary, Optional<Soc>> soc = device -> device.hardware().flatMap(Hardware::soc);
    return new TextTable("Devices")
        .addColumns(
            column.apply("serial", device -> Optional.of(device.listed().serial())),
            column.apply(
                "SoC",
                device ->
                    soc.apply(device)
                        .map(Soc::name)
                        .or(() -> device.hardware().map(Hardware::chip))),
            column.apply(
                "HTP", device -> soc.apply(device).map(chip -> "v" + Chips.htpVersion(chip))),
            column.apply(
                "LPAI",
                device ->
                    soc.apply(device).filter(Soc::hasLpai).map(_ -> "v" + Chips.LPAI_VERSION)),
            column.apply(
                "state",
                device ->
                    Optional.of(
                        device.hardware().isEmpty() && device.listed().isReady()
                            ? "not answering"
                            : device.listed().state())),
            column.apply("model", device -> device.hardware().map(Hardware::model)));
  }
}
