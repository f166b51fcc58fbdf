package dev.layerscope.executorch;

import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import java.nio.file.Path;

/** A .pte, with the SHA-256 that it had when it was made or first seen. */
public record Binary(Path file, String sha256) {
  public static Binary of(Path file) {
    return new Binary(file, Io.get("read " + file, () -> Digest.ofFile(file)));
  }
}
