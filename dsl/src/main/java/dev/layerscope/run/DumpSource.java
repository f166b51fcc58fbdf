package dev.layerscope.run;

import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.RanOn;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.graph.Sample;
import java.util.List;
import java.util.Map;

/** Where the device's values (D) come from: an emulator, a device, or dumps that exist already. */
public interface DumpSource {
  RanOn ranOn();

  Dumps open(Executable program, List<Sample> samples);

  /** The digest of what decides the dumps, beside the program and the sample. */
  default String key() {
    return "";
  }

  default DeviceErrorTable errorTable() {
    return DeviceErrorTable.NONE;
  }

  /** What a report's provenance says of this place. */
  default Map<String, String> versions() {
    return Map.of();
  }

  /** Whether a program may give other outputs here when it does not dump. */
  default boolean mayFuseOtherwise() {
    return false;
  }

  /** Why an alarm at a layer is only suspected here, or an empty string. */
  default String doubt(LayerInfo layer) {
    String unknown = "the limits are those of HTP's emulator";
    return switch (ranOn()) {
      case HOST, HTP_EMULATOR, LPAI_REHEARSAL -> "";
      case LPAI_SIMULATOR, ELSEWHERE -> unknown;
      case HTP_DEVICE, LPAI_DEVICE, LPAI_REHEARSAL_DEVICE, GPU_DEVICE ->
          errorTable().has(layer)
              ? ""
              : unknown
                  + (errorTable().equals(DeviceErrorTable.NONE)
                      ? " until `layerscope doctor --device` has measured this device"
                      : ", and the device's profile lacks this operator");
    };
  }
}
