package dev.layerscope.device;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import java.util.List;
import java.util.Optional;

/** A device of an adb server, with its hardware if it answers. */
public record DeviceSummary(AdbServer.Listed listed, Optional<Hardware> hardware) {
  public static List<DeviceSummary> all(AdbServer server) {
    return server.devices().stream().map(listed -> ask(server, listed)).toList();
  }

  private static DeviceSummary ask(AdbServer server, AdbServer.Listed listed) {
    try {
      return new DeviceSummary(
          listed, Optional.of(Hardware.of(server.connect(Optional.of(listed.serial())))));
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return new DeviceSummary(listed, Optional.empty());
    }
  }
}
