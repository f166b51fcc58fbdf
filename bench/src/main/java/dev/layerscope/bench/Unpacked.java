package dev.layerscope.bench;

import com.google.common.io.Resources;
import dev.layerscope.io.Io;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;

/** A benchmark's Python sources, in a temporary folder. */
record Unpacked(Path folder) implements AutoCloseable {
  static Unpacked of(String bundled, String... names) {
    Path folder =
        Io.get("make a temporary folder", () -> Files.createTempDirectory("layerscope-" + bundled));
    for (String name : names) {
      URL resource = Resources.getResource(bundled + "/" + name);
      Io.run(
          "unpack " + name,
          () -> Files.write(folder.resolve(name), Resources.toByteArray(resource)));
    }
    return new Unpacked(folder);
  }

  @Override
  public void close() {
    Io.deleteQuietly(folder);
  }
}
