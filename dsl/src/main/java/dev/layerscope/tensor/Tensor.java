package dev.layerscope.tensor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** An immutable tensor in row-major order, on the heap or mapped from a file. */
public final class Tensor {
  private static final ByteOrder ORDER = ByteOrder.LITTLE_ENDIAN;
  private static final ValueLayout.OfShort SHORT =
      ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ORDER);
  private static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ORDER);
  private static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ORDER);
  private static final ValueLayout.OfFloat FLOAT =
      ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(ORDER);
  private static final ValueLayout.OfDouble DOUBLE =
      ValueLayout.JAVA_DOUBLE_UNALIGNED.withOrder(ORDER);
  private static final int PRINTED_VALUES = 6;
  private static final int BLOCK_BYTES = 1 << 20;

  private final MemorySegment bytes;
  private final DType dtype;
  private final List<Long> shape;

  private Tensor(MemorySegment bytes, DType dtype, List<Long> shape) {
    if (Math.multiplyExact(sizeOf(shape), dtype.bytes()) != bytes.byteSize()) {
      throw new IllegalArgumentException(
          "The shape %s holds %s values, but %s were given"
              .formatted(shape, sizeOf(shape), bytes.byteSize() / dtype.bytes()));
    }
    this.bytes = bytes.asReadOnly();
    this.dtype = dtype;
    this.shape = List.copyOf(shape);
  }

  /** A copy of {@code values} as float32. Without a shape, it has one axis. */
  public static Tensor of(float[] values, long... shape) {
    return ofArray(MemorySegment.ofArray(values.clone()), DType.FLOAT32, shape);
  }

  /** A copy of {@code values} as float64. Without a shape, it has one axis. */
  public static Tensor of(double[] values, long... shape) {
    return ofArray(MemorySegment.ofArray(values.clone()), DType.FLOAT64, shape);
  }

  /** A copy of {@code values} as int32. Without a shape, it has one axis. */
  public static Tensor of(int[] values, long... shape) {
    return ofArray(MemorySegment.ofArray(values.clone()), DType.INT32, shape);
  }

  /** A copy of {@code values} as int64. Without a shape, it has one axis. */
  public static Tensor of(long[] values, long... shape) {
    return ofArray(MemorySegment.ofArray(values.clone()), DType.INT64, shape);
  }

  private static Tensor ofArray(MemorySegment bytes, DType dtype, long[] shape) {
    List<Long> flat = List.of(bytes.byteSize() / dtype.bytes());
    return new Tensor(bytes, dtype, shape.length == 0 ? flat : Longs.asList(shape));
  }

  /** A view of little-endian bytes, which must not change while it is in use. */
  public static Tensor wrap(MemorySegment bytes, DType dtype, List<Long> shape) {
    return new Tensor(bytes, dtype, shape);
  }

  static long sizeOf(List<Long> shape) {
    if (shape.stream().anyMatch(length -> length < 0)) {
      throw new IllegalArgumentException("The shape " + shape + " has a negative length");
    }
    return shape.stream().reduce(1L, Math::multiplyExact);
  }

  public DType dtype() {
    return dtype;
  }

  public List<Long> shape() {
    return shape;
  }

  /** The number of values. */
  public long size() {
    return bytes.byteSize() / dtype.bytes();
  }

  /** The elements as read-only, little-endian bytes. */
  public MemorySegment bytes() {
    return bytes;
  }

  /** The value at a position in row-major order. */
  public double get(long index) {
    return switch (dtype) {
      case BOOL, UINT8 -> Byte.toUnsignedInt(bytes.get(JAVA_BYTE, index));
      case INT8 -> bytes.get(JAVA_BYTE, index);
      case UINT16 -> Short.toUnsignedInt(bytes.getAtIndex(SHORT, index));
      case INT16 -> bytes.getAtIndex(SHORT, index);
      case UINT32 -> (double) Integer.toUnsignedLong(bytes.getAtIndex(INT, index));
      case INT32 -> bytes.getAtIndex(INT, index);
      case INT64 -> (double) bytes.getAtIndex(LONG, index);
      case FLOAT16 -> Float.float16ToFloat(bytes.getAtIndex(SHORT, index));
      case BFLOAT16 -> Float.intBitsToFloat(bytes.getAtIndex(SHORT, index) << 16);
      case FLOAT32 -> bytes.getAtIndex(FLOAT, index);
      case FLOAT64 -> bytes.getAtIndex(DOUBLE, index);
    };
  }

  /** Copies {@code count} values, from the position {@code start} on, to the head of an array. */
  public void read(long start, double[] into, int count) {
    if (dtype == DType.FLOAT64) {
      MemorySegment.copy(bytes, DOUBLE, start * Double.BYTES, into, 0, count);
    } else if (dtype == DType.FLOAT32) {
      for (int i = 0; i < count; i++) {
        into[i] = bytes.getAtIndex(FLOAT, start + i);
      }
    } else {
      for (int i = 0; i < count; i++) {
        into[i] = get(start + i);
      }
    }
  }

  /** All values, in row-major order. */
  public double[] toArray() {
    double[] values = new double[Math.toIntExact(size())];
    read(0, values, values.length);
    return values;
  }

  /** A copy that owns its memory. */
  public Tensor copy() {
    return new Tensor(Memory.allocate(bytes.byteSize()).copyFrom(bytes), dtype, shape);
  }

  /** Writes {@link #bytes} and nothing else. */
  public void writeTo(OutputStream out) throws IOException {
    for (long at = 0; at < bytes.byteSize(); at += BLOCK_BYTES) {
      out.write(bytes.asSlice(at, Math.min(BLOCK_BYTES, bytes.byteSize() - at)).toArray(JAVA_BYTE));
    }
  }

  /** Writes this tensor as a NumPy {@code .npy} file, and returns the file's path. */
  @CanIgnoreReturnValue
  public Path save(String file) {
    return Npy.save(this, file);
  }

  @Override
  public String toString() {
    String head =
        LongStream.range(0, Math.min(size(), PRINTED_VALUES))
            .mapToObj(i -> String.format(Locale.ROOT, dtype.isFloat() ? "%.4g" : "%.0f", get(i)))
            .collect(joining(", "));
    return "%s%s {%s%s}".formatted(dtype, shape, head, size() > PRINTED_VALUES ? ", ..." : "");
  }
}
