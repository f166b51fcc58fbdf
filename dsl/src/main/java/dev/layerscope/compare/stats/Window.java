package dev.layerscope.compare.stats;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Cancellation;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Slides over a stretch of tensors of one shape. Each is converted once a position, into a buffer
 * that fits the processor's cache, however many statistics read it.
 */
public final class Window {
  private static final ValueLayout.OfFloat FLOAT =
      ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final int LENGTH = 1024;
  // The parts do not depend on the number of cores, so neither do the last digits of a sum.
  private static final long LEAST_PART = 1 << 16;
  private static final int MOST_PARTS = 64;

  private final List<Long> shape;
  private final int channelAxis;
  private final long size;
  // How many values in a row belong to one channel.
  private final long run;
  private final long end;
  // A part stops silently if this thread is interrupted, so that all parts end before it throws.
  private final @Nullable Thread caller;
  private final Map<Tensor, Buffer> buffers = new HashMap<>();
  private int[] channels = new int[0];
  private float[] floats = new float[0];
  private long channelsAt = -1;
  private long start;
  private int count;

  private static final class Buffer {
    final double[] values;
    long at = -1;

    Buffer(int length) {
      values = new double[length];
    }
  }

  /** A window over all values. {@code channelAxis} is -1 if the tensors have no channels. */
  public Window(List<Long> shape, int channelAxis) {
    this(shape, channelAxis, 0, TensorType.sizeOf(shape), null);
  }

  private Window(List<Long> shape, int channelAxis, long start, long end, @Nullable Thread caller) {
    this.shape = shape;
    this.channelAxis = channelAxis < shape.size() ? channelAxis : -1;
    this.start = start;
    this.end = end;
    this.caller = caller;
    size = TensorType.sizeOf(shape);
    run = TensorType.sizeOf(shape.subList(this.channelAxis + 1, shape.size()));
  }

  /** Measures one or more parts of {@code tensors} on all cores, and keeps the results in order. */
  public static <T> List<T> inParts(
      List<Tensor> tensors, int channelAxis, Function<Window, T> measure) {
    List<Long> shape = tensors.getFirst().shape();
    long size = tensors.getFirst().size();
    tensors.forEach(tensor -> requireSize(tensor, shape, size));
    long part = Math.max(LEAST_PART, Math.ceilDiv(size, (long) MOST_PARTS * LENGTH) * LENGTH);
    Thread caller = Thread.currentThread();
    LongStream parts = LongStream.range(0, Math.max(1, Math.ceilDiv(size, part)));
    boolean shared = size > part && tensors.stream().allMatch(Window::isShared);
    LongFunction<Window> window =
        i -> new Window(shape, channelAxis, i * part, Math.min(size, (i + 1) * part), caller);
    List<T> results = (shared ? parts.parallel() : parts).mapToObj(window).map(measure).toList();
    Cancellation.check();
    return results;
  }

  /** Whether other threads may read a tensor. */
  private static boolean isShared(Tensor tensor) {
    return tensor.bytes().isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}));
  }

  /** Moves on, and tells whether there are values left. */
  public boolean advance() {
    if (caller == null) {
      Cancellation.check();
    }
    start += count;
    count = (int) Math.min(LENGTH, end - start);
    return count > 0 && (caller == null || !caller.isInterrupted());
  }

  /** How much of each array is in use. */
  public int count() {
    return count;
  }

  public double[] of(Tensor tensor) {
    requireSize(tensor, shape, size);
    Buffer buffer = buffers.computeIfAbsent(tensor, _ -> new Buffer((int) Math.min(LENGTH, size)));
    if (buffer.at != start) {
      read(tensor, buffer.values);
      buffer.at = start;
    }
    return buffer.values;
  }

  /** Floats are copied in bulk and then widened, both of which the compiler does in vectors. */
  private void read(Tensor tensor, double[] into) {
    if (tensor.dtype() != DType.FLOAT32) {
      tensor.read(start, into, count);
      return;
    }
    floats = floats.length < count ? new float[count] : floats;
    MemorySegment.copy(tensor.bytes(), FLOAT, start * Float.BYTES, floats, 0, count);
    widen(floats, into, count);
  }

  private static void widen(float[] from, double[] into, int count) {
    for (int i = 0; i < count; i++) {
      into[i] = from[i];
    }
  }

  /** The position of the first value. */
  long start() {
    return start;
  }

  private static void requireSize(Tensor tensor, List<Long> shape, long size) {
    if (tensor.size() != size) {
      throw new LayerscopeException(
          "Cannot compare a tensor of shape " + tensor.shape() + " with one of " + shape + ".");
    }
  }

  public int channelCount() {
    return channelAxis < 0 ? 1 : Math.toIntExact(shape.get(channelAxis));
  }

  /** The channel of each value. */
  public int[] channels() {
    channels = channels.length < count ? new int[count] : channels;
    if (channelAxis >= 0 && channelsAt != start) {
      int total = channelCount();
      int channel = (int) (start / run % total);
      long left = run - start % run;
      for (int i = 0; i < count; i++) {
        channels[i] = channel;
        if (--left == 0) {
          left = run;
          channel = channel + 1 == total ? 0 : channel + 1;
        }
      }
      channelsAt = start;
    }
    return channels;
  }
}
