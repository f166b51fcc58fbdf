package dev.layerscope.executorch;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.DType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;

/**
 * A mapped part of an untrusted file. Reading beyond it is a clear error.
 *
 * @param start where the part starts in the file
 * @param format the expected format, as error messages name it
 */
record Region(Path file, long start, MemorySegment bytes, String format) {
  private static final ValueLayout.OfShort SHORT =
      ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfInt INT =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfLong LONG =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final int LONGEST_TEXT = 1 << 20;
  private static final int MOST_AXES = 16;
  private static final double MOST_VALUES = 0x1p48;

  static Region of(Path file, String format) {
    return Io.get(
        "read " + file,
        () -> {
          try (FileChannel channel = FileChannel.open(file)) {
            MemorySegment bytes =
                channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), Arena.ofAuto());
            return new Region(file.toAbsolutePath(), 0, bytes, format);
          }
        });
  }

  long size() {
    return bytes.byteSize();
  }

  Region slice(long at, long length) {
    return new Region(file, start + at, bytes.asSlice(inside(at, length), length), format);
  }

  int u8(long at) {
    return Byte.toUnsignedInt(bytes.get(JAVA_BYTE, inside(at, 1)));
  }

  int u16(long at) {
    return Short.toUnsignedInt(bytes.get(SHORT, inside(at, 2)));
  }

  int i32(long at) {
    return bytes.get(INT, inside(at, 4));
  }

  long u32(long at) {
    return Integer.toUnsignedLong(i32(at));
  }

  long i64(long at) {
    return bytes.get(LONG, inside(at, 8));
  }

  String text() {
    if (size() > LONGEST_TEXT) {
      throw damaged("it has a name of " + size() + " bytes");
    }
    return new String(bytes.toArray(JAVA_BYTE), UTF_8);
  }

  boolean hasAt(long at, String magic) {
    int length = magic.getBytes(UTF_8).length;
    return at + length <= size() && slice(at, length).text().equals(magic);
  }

  /** A type that the file states, if it is one that can exist. */
  TensorType type(DType dtype, List<Long> shape) {
    double values =
        shape.stream()
            .mapToDouble(length -> Math.max(1.0, (double) length))
            .reduce(1, (a, b) -> a * b);
    if (shape.size() > MOST_AXES
        || values > MOST_VALUES
        || shape.stream().anyMatch(length -> length < 0)) {
      throw damaged(
          "it has a tensor of the shape " + shape.subList(0, Math.min(shape.size(), MOST_AXES)));
    }
    return new TensorType(dtype, shape);
  }

  private long inside(long at, long length) {
    if (at < 0 || length < 0 || length > size() - at) {
      throw damaged(
          "it refers to %s bytes at %s, in a part of %s bytes".formatted(length, at, size()));
    }
    return at;
  }

  LayerscopeException damaged(String problem) {
    return new LayerscopeException(
        "Cannot read %s as %s: %s. It is damaged or cut short: copy or make it again."
            .formatted(file, format, problem));
  }
}
