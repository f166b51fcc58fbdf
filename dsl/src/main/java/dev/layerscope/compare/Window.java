package dev.layerscope.compare;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Job;
import dev.layerscope.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Slides over tensors of one shape. Each is converted once a position, into a buffer that fits the
 * processor's cache, however many statistics read it.
 */
final class Window {
  private static final int LENGTH = 2048;

  private final List<Long> shape;
  private final int channelAxis;
  private final long size;
  private final Map<Tensor, Buffer> buffers = new HashMap<>();
  private final int[] channels = new int[LENGTH];
  private long channelsAt = -1;
  private long start;
  private int count;

  private static final class Buffer {
    final double[] values = new double[LENGTH];
    long at = -1;
  }

  /** {@code channelAxis} is -1 if the tensors have no channels. */
  Window(List<Long> shape, int channelAxis) {
    this.shape = shape;
    this.channelAxis = channelAxis < shape.size() ? channelAxis : -1;
    size = TensorType.sizeOf(shape);
  }

  /** Moves on, and tells whether there are values left. */
  boolean advance() {
    Job.checkInterrupt();
    start += count;
    count = (int) Math.min(LENGTH, size - start);
    return count > 0;
  }

  /** How much of each array is in use. */
  int count() {
    return count;
  }

  double[] of(Tensor tensor) {
    if (tensor.size() != size) {
      throw new LayerscopeException(
          "Cannot compare a tensor of shape " + tensor.shape() + " with one of " + shape + ".");
    }
    Buffer buffer = buffers.computeIfAbsent(tensor, _ -> new Buffer());
    if (buffer.at != start) {
      tensor.read(start, buffer.values, count);
      buffer.at = start;
    }
    return buffer.values;
  }

  int channelCount() {
    return channelAxis < 0 ? 1 : Math.toIntExact(shape.get(channelAxis));
  }

  /** The channel of each value. */
  int[] channels() {
    if (channelAxis >= 0 && channelsAt != start) {
      long run = TensorType.sizeOf(shape.subList(channelAxis + 1, shape.size()));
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
