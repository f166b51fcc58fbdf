package dev.layerscope.tensor;

import com.google.common.primitives.Longs;
import dev.layerscope.disk.Destination;
import dev.layerscope.disk.Format;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.UnaryOperator;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/**
 * NumPy's {@code .npy} and {@code .npz} files. Either byte order and either memory order is read.
 *
 * <p>A malformed file gives an {@link IllegalArgumentException}, and one that cannot be read or
 * written an {@link UncheckedIOException}.
 */
public final class Npy {
  private static final int BLOCK = 1 << 20;

  private Npy() {}

  /** Maps a {@code .npy} file, which must not change while the tensor is in use. */
  public static Tensor read(Path file) {
    try (FileChannel channel = FileChannel.open(file)) {
      NpyHeader header = NpyHeader.read(Channels.newInputStream(channel));
      requireLength(header, channel.size());
      var mode = FileChannel.MapMode.READ_ONLY;
      return tensor(header, channel.map(mode, header.length(), header.dataBytes(), Arena.ofAuto()));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("Cannot read " + file + ": " + e.getMessage(), e);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read " + file + ": " + e, e);
    }
  }

  /** The arrays of a {@code .npz} file, by name, in the file's order. */
  public static SequencedMap<String, Tensor> readArchive(Path file) {
    return readArchive(file, UnaryOperator.identity());
  }

  /**
   * Some arrays of a {@code .npz} file. {@code choice} is given the names of all, and returns those
   * to read, in the order wanted. The others may be of any type or size.
   */
  public static SequencedMap<String, Tensor> readArchive(
      Path file, UnaryOperator<List<String>> choice) {
    try (var zip = new ZipFile(file.toFile())) {
      var entries = new LinkedHashMap<String, ZipEntry>();
      for (ZipEntry entry : Collections.list(zip.entries())) {
        if (entry.getName().endsWith(".npy") && !entry.getName().startsWith("__MACOSX/")) {
          entries.put(entry.getName().replaceFirst("\\.npy$", ""), entry);
        }
      }
      var arrays = new LinkedHashMap<String, Tensor>();
      for (String name : choice.apply(List.copyOf(entries.keySet()))) {
        ZipEntry entry = entries.get(name);
        if (entry == null) {
          throw new IllegalArgumentException("it has no '" + name + "', but " + entries.keySet());
        }
        arrays.put(name, inflate(zip, entry));
      }
      return arrays;
    } catch (ZipException | EOFException e) {
      throw new IllegalArgumentException(
          "Cannot read %s: it is damaged or not an archive (%s); write it with numpy.savez"
              .formatted(file, e.getMessage()),
          e);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Cannot read an array of " + file + ": " + e.getMessage(), e);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read " + file + ": " + e, e);
    }
  }

  private static Tensor inflate(ZipFile zip, ZipEntry entry) throws IOException {
    try (var in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
      NpyHeader header = NpyHeader.read(in);
      requireLength(header, entry.getSize());
      if (header.dataBytes() > Runtime.getRuntime().maxMemory() / 2) {
        throw new IllegalArgumentException(
            "it unpacks to %s bytes, over half of Java's memory; save it as .npy, which is mapped"
                .formatted(header.dataBytes()));
      }
      MemorySegment data = Arena.ofAuto().allocate(header.dataBytes());
      for (long at = 0; at < data.byteSize(); at += BLOCK) {
        int wanted = (int) Math.min(BLOCK, data.byteSize() - at);
        byte[] block = in.readNBytes(wanted);
        if (block.length < wanted) {
          throw new EOFException(entry.getName() + " is cut short");
        }
        data.asSlice(at).copyFrom(MemorySegment.ofArray(block));
      }
      if (in.getChecksum().getValue() != entry.getCrc()) {
        throw new ZipException(entry.getName() + " fails its checksum");
      }
      return tensor(header, data);
    }
  }

  private static void requireLength(NpyHeader header, long fileLength) {
    long found = fileLength - header.length();
    if (found != header.dataBytes()) {
      throw new IllegalArgumentException(
          "%s%s takes %s bytes, but the file holds %s; save it again, one array to a file"
              .formatted(header.dtype(), header.shape(), header.dataBytes(), found));
    }
  }

  private static Tensor tensor(NpyHeader header, MemorySegment data) {
    if (!header.bigEndian() && !header.fortranOrder()) {
      return Tensor.wrap(data, header.dtype(), header.shape());
    }
    int width = header.dtype().bytes();
    long[] shape = Longs.toArray(header.shape());
    MemorySegment plain = Memory.allocate(data.byteSize());
    for (long to = 0; to < data.byteSize() / width; to++) {
      long from = header.fortranOrder() ? columnMajor(to, shape) : to;
      for (int b = 0; b < width; b++) {
        long source = from * width + (header.bigEndian() ? width - 1 - b : b);
        plain.set(ValueLayout.JAVA_BYTE, to * width + b, data.get(ValueLayout.JAVA_BYTE, source));
      }
    }
    return Tensor.wrap(plain, header.dtype(), header.shape());
  }

  private static long columnMajor(long rowMajor, long[] shape) {
    long rest = rowMajor;
    long position = 0;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      position = position * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    return position;
  }

  /** Writes a tensor as a {@code .npy} file has it. NumPy has no bfloat16, so that is widened. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    Tensor known =
        tensor.dtype() == DType.BFLOAT16
            ? Tensor.wrap(MemorySegment.ofArray(tensor.toArray()), DType.FLOAT64, tensor.shape())
            : tensor;
    out.write(NpyHeader.bytesFor(known.dtype(), known.shape()));
    known.writeTo(out);
  }

  /** Replaces {@code file} only once the new one is whole. */
  static Path save(Tensor tensor, String file) {
    try {
      Destination destination = Destination.of(file, Format.TENSOR);
      destination.write(out -> write(tensor, out));
      return destination.path();
    } catch (IOException e) {
      String reason = e instanceof FileSystemException ? e.toString() : e.getMessage();
      throw new UncheckedIOException("Cannot write " + file + ": " + reason, e);
    }
  }
}
