package dev.layerscope.io;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** SHA-256, in hexadecimal. */
public final class Digest {
  private static final int BLOCK_BYTES = 1 << 16;

  private Digest() {}

  /** The digest of the parts as a JSON array. Maps among them must have a fixed order. */
  public static String of(Object... parts) {
    return Hashing.sha256().hashBytes(Json.MAPPER.writeValueAsBytes(parts)).toString();
  }

  public static String ofFile(Path file) throws IOException {
    Hasher hasher = Hashing.sha256().newHasher();
    // Unlike a stream, a channel answers an interrupt.
    try (FileChannel channel = FileChannel.open(file)) {
      for (ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES);
          channel.read(block) >= 0;
          block.clear()) {
        hasher.putBytes(block.flip());
      }
    }
    return hasher.hash().toString();
  }
}
