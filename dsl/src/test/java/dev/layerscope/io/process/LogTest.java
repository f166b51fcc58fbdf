package dev.layerscope.io.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogTest {
  @TempDir Path folder;

  private Path written(String name, int daysAgo) throws IOException {
    return Files.setLastModifiedTime(
        Files.createFile(folder.resolve(name)),
        FileTime.from(Instant.now().minus(Duration.ofDays(daysAgo))));
  }

  @Test
  void theFirstLogOfEachKindDeletesThoseOfItsKindThatAreOverAWeekOld() throws IOException {
    written("bridge-1.log", 8);
    Path recent = written("bridge-2.log", 6);
    Path otherKind = written("worker-1.log", 8);

    Path bridge = new Log(folder, "bridge").file();
    assertThat(Io.list(folder)).containsExactlyInAnyOrder(recent, otherKind, bridge);

    Path worker = new Log(folder, "worker").file();
    assertThat(Io.list(folder)).containsExactlyInAnyOrder(recent, bridge, worker);
  }
}
