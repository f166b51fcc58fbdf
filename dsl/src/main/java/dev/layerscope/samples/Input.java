package dev.layerscope.samples;

import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Feed;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** One input of a model. A tensor must fit its type, but may be shorter along a dynamic axis. */
public record Input(String name, TensorType type, List<Integer> dynamicAxes) {
  public Input(String name, TensorType type) {
    this(name, type, List.of());
  }

  /** The inputs of a graph. */
  public static List<Input> of(Graph graph) {
    return graph.nodes().stream()
        .filter(node -> node.kind() == Node.Kind.INPUT)
        .map(node -> new Input(node.name(), Feed.givenType(node)))
        .toList();
  }

  /**
   * The host's graph has the shapes of the export. {@code first} is the position of the first
   * sample.
   */
  public static void requireFullShapes(List<Input> inputs, List<Sample> samples, int first) {
    List<TensorType> whole = Lists.transform(inputs, Input::type);
    for (int index = 0; index < samples.size(); index++) {
      List<TensorType> types = Lists.transform(samples.get(index).inputs(), StoredTensor::type);
      if (!types.equals(whole)) {
        throw new LayerscopeException(
            "Cannot compare sample %s with float: it has %s, and the graph was exported with %s. Give samples of that shape; verify(...) and outputs() take shorter ones."
                .formatted(first + index, types, whole));
      }
    }
  }

  /** Lists inputs, as in "x float32[1, 3], mask int32[1]". */
  public static String describe(List<Input> inputs) {
    return inputs.stream().map(input -> input.name() + " " + input.type()).collect(joining(", "));
  }

  /**
   * The samples in {@code given}: one if it has this input's shape, or several if they are stacked
   * along a first axis. A batch axis of 1 may be left out.
   */
  public List<Tensor> split(Tensor given, String label) {
    List<Long> shape = given.shape();
    if (fits(shape) || fitsShortened(shape)) {
      return List.of(given);
    }
    if (!shape.isEmpty() && fitsShortened(shape.subList(1, shape.size()))) {
      return shortened(shape.subList(1, shape.size())).split(given, label);
    }
    if (shape.isEmpty() || !fits(shape.subList(1, shape.size()))) {
      throw misfit(shape, label);
    }
    long bytes = type.size() * given.dtype().bytes();
    return LongStream.range(0, shape.getFirst())
        .mapToObj(i -> given.bytes().asSlice(i * bytes, bytes))
        .map(slice -> Tensor.wrap(slice, given.dtype(), type.shape()))
        .toList();
  }

  /** Converts {@code given} to exactly this input's type, provided that this keeps its meaning. */
  Tensor fit(Tensor given, String label) {
    if (fitsShortened(given.shape())) {
      return shortened(given.shape()).fit(given, label);
    }
    if (!fits(given.shape())) {
      throw misfit(given.shape(), label);
    }
    MemorySegment bytes = given.dtype() == type.dtype() ? given.bytes() : convert(given, label);
    return Tensor.wrap(bytes, type.dtype(), type.shape());
  }

  private Input shortened(List<Long> shape) {
    return new Input(name, new TensorType(type.dtype(), shape));
  }

  private boolean fitsShortened(List<Long> shape) {
    return !dynamicAxes.isEmpty()
        && shape.size() == type.rank()
        && IntStream.range(0, type.rank()).allMatch(axis -> allows(axis, shape.get(axis)));
  }

  private boolean allows(int axis, long length) {
    long most = type.shape().get(axis);
    return length == most || (dynamicAxes.contains(axis) && length >= 1 && length < most);
  }

  private boolean fits(List<Long> shape) {
    return shape.equals(type.shape())
        || (type.rank() > 0
            && type.shape().getFirst() == 1
            && shape.equals(type.shape().subList(1, type.rank())))
        || shape.equals(List.of(type.size()));
  }

  private LayerscopeException misfit(List<Long> shape, String label) {
    return new LayerscopeException(
        "%s has the shape %s, but the input '%s' takes %s. %s"
            .formatted(label, shape, name, type.shape(), adviceOn(shape)));
  }

  private String adviceOn(List<Long> shape) {
    if (type.rank() == 4 && shape.size() >= 3) {
      List<Long> channelsLast =
          List.of(type.shape().get(2), type.shape().get(3), type.shape().get(1));
      if (shape.subList(shape.size() - 3, shape.size()).equals(channelsLast)) {
        return "It looks channels-last: move its last axis before the height, as with numpy.moveaxis(x, -1, -3).";
      }
    }
    List<Long> member = type.shape().subList(Math.min(1, type.rank()), type.rank());
    if (dynamicAxes.isEmpty()
        && type.rank() > 1
        && type.shape().getFirst() > 1
        && (shape.equals(member)
            || (!shape.isEmpty() && shape.subList(1, shape.size()).equals(member)))) {
      return "A program's batch is fixed. Give whole batches, as with DataLoader(batch_size=%s, drop_last=True), or export the model with a batch of 1."
          .formatted(type.shape().getFirst());
    }
    return dynamicAxes.isEmpty()
        ? "A program has fixed shapes, so pad or crop the sample."
        : "It may only be shorter, and only along the axes " + dynamicAxes + ".";
  }

  private MemorySegment convert(Tensor given, String label) {
    if (type.dtype().isFloat() && !given.dtype().isFloat() && given.dtype() != DType.BOOL) {
      throw new LayerscopeException(
          "%s holds %s, but the input '%s' takes %s. Scale it as the model expects, and give it as floats."
              .formatted(label, given.dtype(), name, type.dtype()));
    }
    MemorySegment bytes = Arena.ofAuto().allocate(type.bytes(), Long.BYTES);
    Tensor converted = Tensor.wrap(bytes, type.dtype(), type.shape());
    for (long i = 0; i < given.size(); i++) {
      double value = given.get(i);
      set(bytes, i, value);
      boolean kept =
          type.dtype().isFloat()
              ? Double.isFinite(converted.get(i)) == Double.isFinite(value)
              : converted.get(i) == value;
      if (!kept) {
        throw new LayerscopeException(
            "%s holds %s, but the input '%s' takes %s, which has no such value. Check that it is meant for this input."
                .formatted(label, Numbers.exact(value), name, type.dtype()));
      }
    }
    return bytes;
  }

  private void set(MemorySegment bytes, long index, double value) {
    switch (type.dtype()) {
      case BOOL -> bytes.set(JAVA_BOOLEAN, index, value != 0);
      case UINT8, INT8 -> bytes.set(JAVA_BYTE, index, (byte) (long) value);
      case UINT16, INT16 -> bytes.setAtIndex(JAVA_SHORT, index, (short) (long) value);
      case UINT32, INT32 -> bytes.setAtIndex(JAVA_INT, index, (int) (long) value);
      case INT64 -> bytes.setAtIndex(JAVA_LONG, index, (long) value);
      case FLOAT16 -> bytes.setAtIndex(JAVA_SHORT, index, Float.floatToFloat16((float) value));
      case BFLOAT16 ->
          bytes.setAtIndex(JAVA_SHORT, index, (short) (Float.floatToIntBits((float) value) >> 16));
      case FLOAT32 -> bytes.setAtIndex(JAVA_FLOAT, index, (float) value);
      case FLOAT64 -> bytes.setAtIndex(JAVA_DOUBLE, index, value);
    }
  }
}
