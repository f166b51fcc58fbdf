package dev.layerscope.io.progress;

import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.node.ObjectNode;

/**
 * How long a model's stages take on this machine: as long as last time, or else by a rule of thumb.
 *
 * @param folder where past times are kept
 * @param megabytes the size of the model, or 0 if that is not yet known
 */
public record Pace(Path folder, String model, double megabytes) {
  Duration expected(String stage) {
    double ruleOfThumb =
        switch (stage) {
          case "export" -> 12;
          case "lower" -> 4 + 0.2 * megabytes;
          case "run", "compare" -> 0.5 + 0.03 * megabytes;
          case "search" -> 10 + megabytes;
          default -> 2 + 0.1 * megabytes;
        };
    return Duration.ofMillis(Math.round(1000 * known().path(stage).asDouble(ruleOfThumb)));
  }

  /** Stores a stage's time. A failure to write is ignored, since the time is only an estimate. */
  void remember(String stage, double seconds) {
    try {
      Files.createDirectories(folder);
      Files.writeString(file(), known().put(stage, seconds).toString());
    } catch (IOException _) {
      Cancellation.check();
    }
  }

  private ObjectNode known() {
    try {
      return Json.MAPPER.readTree(Files.readString(file())) instanceof ObjectNode times
          ? times
          : Json.object();
    } catch (IOException | JacksonException _) {
      return Json.object();
    }
  }

  private Path file() {
    return folder.resolve(Digest.of(model).substring(0, 16) + ".json");
  }
}
