package dev.layerscope.tensor;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/** Memory for tensors, which the garbage collector frees. */
final class Memory {
  private static final long LARGE = 1 << 26;

  private Memory() {}

  /**
   * Java counts its own native memory against the heap's limit, and a mapping against none. A
   * private mapping of an empty file writes nothing to the disk.
   */
  static MemorySegment allocate(long bytes) {
    if (bytes < LARGE) {
      return Arena.ofAuto().allocate(bytes, Long.BYTES);
    }
    try (FileChannel empty =
        FileChannel.open(
            Files.createTempFile("layerscope-", ".tensor"),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE)) {
      return empty.map(FileChannel.MapMode.PRIVATE, 0, bytes, Arena.ofAuto());
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot get " + bytes + " bytes of memory for a tensor: " + e, e);
    }
  }
}
