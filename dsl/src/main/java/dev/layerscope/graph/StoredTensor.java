package dev.layerscope.graph;

import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A tensor's raw bytes in a file, which is how Java, the worker and the bridge share tensors. */
public record StoredTensor(Path file, long offset, TensorType type) {
  /** Tensors in a file start at multiples of this. */
  public static final int ALIGNMENT = 64;

  private static final long MAPPED_BYTES = 1 << 28;

  /** Reads the worker's form, whose file is relative to {@code folder}. */
  public static StoredTensor fromJson(JsonNode json, Path folder) {
    return new StoredTensor(
        folder.resolve(json.path("file").asString()),
        json.path("offset").asLong(),
        TensorType.fromJson(json));
  }

  public static List<StoredTensor> listFromJson(JsonNode array, Path folder) {
    return Json.list(array, json -> fromJson(json, folder));
  }

  public ObjectNode toJson() {
    return Json.object(
        "file",
        file.toString(),
        "offset",
        offset,
        "dtype",
        type.dtype().toString(),
        "shape",
        type.shape());
  }

  /** Maps the tensor for as long as {@code arena} lives. */
  public Tensor map(Arena arena) {
    return Io.get(
        "read " + file,
        () -> {
          try (FileChannel channel = FileChannel.open(file)) {
            MemorySegment bytes =
                channel.map(FileChannel.MapMode.READ_ONLY, offset, type.bytes(), arena);
            return Tensor.wrap(bytes, type.dtype(), type.shape());
          }
        });
  }

  /**
   * The tensor, which outlives the file. A large one is mapped, so the file must be deleted and not
   * rewritten.
   */
  public Tensor read() {
    if (type.bytes() >= MAPPED_BYTES) {
      return map(Arena.ofAuto());
    }
    try (Arena arena = Arena.ofConfined()) {
      return map(arena).copy();
    }
  }

  /** Writes the bytes, then zeros up to the next tensor's place. Returns the bytes written. */
  public long writeAligned(OutputStream out) throws IOException {
    bytes().copyTo(out);
    int padding = Math.floorMod(-type.bytes(), ALIGNMENT);
    out.write(new byte[padding]);
    return type.bytes() + padding;
  }

  public ByteSource bytes() {
    return MoreFiles.asByteSource(file).slice(offset, type.bytes());
  }

  /** Writes a tensor at the end of a file. */
  public static StoredTensor append(Tensor tensor, Path file) {
    var type = new TensorType(tensor.dtype(), tensor.shape());
    var stored = new StoredTensor(file, file.toFile().length(), type);
    Io.run(
        "write " + file,
        () -> {
          try (OutputStream out =
              Files.newOutputStream(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            tensor.writeTo(out);
          }
        });
    return stored;
  }
}
