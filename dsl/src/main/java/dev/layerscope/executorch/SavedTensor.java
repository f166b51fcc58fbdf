package dev.layerscope.executorch;

import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A tensor inside an ETRecord. It may be a strided view of its bytes. */
public final class SavedTensor {
  // An expanded view repeats its bytes, and a damaged one could ask for any amount.
  private static final long MOST_REPEATED_BYTES = 1L << 30;

  private final Region data;
  private final TensorType type;
  private final List<Long> strides;

  SavedTensor(Region data, TensorType type, List<Long> strides) {
    if (type.bytes() > Math.max(data.size(), MOST_REPEATED_BYTES)) {
      throw data.damaged("a tensor of the type %s has only %s bytes".formatted(type, data.size()));
    }
    this.data = data;
    this.type = type;
    this.strides = strides;
  }

  public TensorType type() {
    return type;
  }

  /** The tensor where it lies; or, if that is not in row-major order, a copy in a new folder. */
  public StoredTensor stored(Supplier<Path> folder) {
    if (isContiguous()) {
      return new StoredTensor(data.file(), data.start(), type);
    }
    Path file = folder.get().resolve("tensor.bin");
    Io.run(
        "write " + file,
        () -> {
          try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
            for (long index = 0; index < type.size(); index++) {
              long at = position(index) * type.dtype().bytes();
              for (int part = 0; part < type.dtype().bytes(); part++) {
                out.write(data.u8(at + part));
              }
            }
          }
        });
    return new StoredTensor(file, 0, type);
  }

  private boolean isContiguous() {
    List<Long> shape = type.shape();
    IntPredicate isDense =
        axis -> strides.get(axis) == TensorType.sizeOf(shape.subList(axis + 1, type.rank()));
    return type.size() == 0
        || IntStream.range(0, type.rank()).filter(axis -> shape.get(axis) != 1).allMatch(isDense);
  }

  private long position(long index) {
    long rest = index;
    long position = 0;
    for (int axis = type.rank() - 1; axis >= 0; axis--) {
      position += rest % type.shape().get(axis) * strides.get(axis);
      rest /= type.shape().get(axis);
    }
    return position;
  }
}
