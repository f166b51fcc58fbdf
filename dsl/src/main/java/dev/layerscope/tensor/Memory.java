package dev.layerscope.tensor;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;

/** Memory for tensors, which the garbage collector frees. */
final class Memory {
  private static final long LARGE = 1 << 26;

  private Memory() {}

  /**
   * Maps a large tensor from an empty file, because Java counts the native memory that it allocates
   * against the heap's limit, but not a mapping. A private mapping writes nothing to the disk.
   */
  static MemorySegment allocate(long bytes) {
    if (bytes < LARGE) {
      return Arena.ofAuto().allocate(bytes, Long.BYTES);
    }
    try (FileChannel empty =
        FileChannel.open(
            Files.createTempFile("layerscope-", ".tensor"), READ, WRITE, DELETE_ON_CLOSE)) {
      return empty.map(FileChannel.MapMode.PRIVATE, 0, bytes, Arena.ofAuto());
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot get " + bytes + " bytes of memory for a tensor: " + e, e);
    }
  }
}
