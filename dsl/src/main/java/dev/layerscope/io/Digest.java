package dev.layerscope.io;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import java.io.IOException;
import java.nio.file.Path;

/** SHA-256, in hexadecimal. */
public final class Digest {
  private Digest() {}

  /** The digest of the parts as a JSON array. Maps among them must have a fixed order. */
  public static String of(Object... parts) {
    return Hashing.sha256().hashBytes(Json.MAPPER.writeValueAsBytes(parts)).toString();
  }

  public static String ofFile(Path file) throws IOException {
    return MoreFiles.asByteSource(file).hash(Hashing.sha256()).toString();
  }
}
