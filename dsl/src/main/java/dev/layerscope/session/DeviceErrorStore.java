package dev.layerscope.session;

import static java.util.Objects.requireNonNull;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.device.Deployment;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;

/**
 * The stored error tables of devices. A table applies to any device with the same system and the
 * same pushed files.
 */
public record DeviceErrorStore(Path folder) {
  public DeviceErrorTable find(Deployment device) {
    Path file = file(device);
    if (!Files.exists(file)) {
      return DeviceErrorTable.NONE;
    }
    Function<String, LayerscopeException> damaged =
        failure ->
            new LayerscopeException(
                "Cannot read the device's profile %s (%s). Run `layerscope doctor --device` again, or delete the file."
                    .formatted(file, failure));
    DeviceErrorTable table =
        Io.interpreting(
            () -> requireNonNull(Json.MAPPER.treeToValue(Json.read(file), DeviceErrorTable.class)),
            damaged);
    if (table.format() != DeviceErrorTable.NONE.format()) {
      throw damaged.apply("it has the format " + table.format());
    }
    return table;
  }

  /** Deletes a damaged error table, which would otherwise stop every run. */
  public void discardIfDamaged(Deployment device) {
    try {
      var _ = find(device);
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      Io.deleteQuietly(file(device));
    }
  }

  public void store(Deployment device, DeviceErrorTable table) {
    Io.writeText(file(device), Json.tree(table).toPrettyString() + "\n");
  }

  private Path file(Deployment device) {
    return folder.resolve(device.identity().substring(0, 16) + ".json");
  }
}
