package dev.layerscope;

import static java.util.Objects.requireNonNull;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.Profile;
import dev.layerscope.device.Deployment;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;

/**
 * The stored profiles of devices. One holds for a device with the same system and the same pushed
 * files.
 */
record Profiles(Path folder) {
  Profile find(Deployment device) {
    Path file = file(device);
    if (!Files.exists(file)) {
      return Profile.NONE;
    }
    Function<String, LayerscopeException> damaged =
        failure ->
            new LayerscopeException(
                "Cannot read the device's profile %s (%s). Run `layerscope doctor --device` again, or delete the file."
                    .formatted(file, failure));
    Profile profile =
        Io.interpreting(
            () -> requireNonNull(Json.MAPPER.treeToValue(Json.read(file), Profile.class)), damaged);
    if (profile.format() != Profile.NONE.format()) {
      throw damaged.apply("it has the format " + profile.format());
    }
    return profile;
  }

  /** Makes way for a new profile where the old one would stop every run. */
  void discardIfDamaged(Deployment device) {
    try {
      var _ = find(device);
    } catch (LayerscopeException e) {
      Job.rethrowIfCancelled(e);
      Io.deleteQuietly(file(device));
    }
  }

  void store(Deployment device, Profile profile) {
    Io.writeText(file(device), Json.tree(profile).toPrettyString() + "\n");
  }

  private Path file(Deployment device) {
    return folder.resolve(device.identity().substring(0, 16) + ".json");
  }
}
