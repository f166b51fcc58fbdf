package dev.layerscope.samples;

import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import tools.jackson.databind.JsonNode;

/** A {@link Label} that is not stored yet. */
public record GivenLabel(Tensor tensor, boolean json) {
  static GivenLabel of(Label stored) {
    return new GivenLabel(stored.tensor().read(), stored.json());
  }

  /** Reads the worker's form, which is null if the sample has no label. */
  public static Optional<GivenLabel> fromJson(JsonNode json, Path folder) {
    return Optional.of(json)
        .filter(JsonNode::isObject)
        .map(
            own -> of(new Label(StoredTensor.fromJson(own, folder), own.path("json").asBoolean())));
  }

  private static GivenLabel ofJson(Object value) {
    byte[] bytes = Json.MAPPER.writeValueAsBytes(value);
    return new GivenLabel(
        Tensor.wrap(MemorySegment.ofArray(bytes), DType.UINT8, List.of((long) bytes.length)), true);
  }

  /**
   * The labels of a {@code .npy} file, along its first axis; or of a text file, one on each line.
   */
  static List<GivenLabel> read(Path file) {
    if (file.toString().toLowerCase(Locale.ROOT).endsWith(".npy")) {
      return rows(SampleFiles.reading(() -> Npy.read(file)));
    }
    List<String> lines = Io.readText(file).stripTrailing().lines().map(String::strip).toList();
    List<String> filled = lines.stream().filter(line -> !line.isEmpty()).toList();
    if (filled.stream().anyMatch(line -> Doubles.tryParse(line) == null)) {
      return Lists.transform(lines, GivenLabel::ofJson);
    }
    double[] numbers = filled.stream().mapToDouble(Double::parseDouble).toArray();
    return rows(
        DoubleStream.of(numbers).allMatch(number -> number == Math.rint(number))
            ? Tensor.of(DoubleStream.of(numbers).mapToLong(Math::round).toArray())
            : Tensor.of(numbers));
  }

  /** A label for each position on the first axis. */
  static List<GivenLabel> rows(Tensor all) {
    List<Long> shape = all.shape();
    return shape.isEmpty()
        ? List.of(new GivenLabel(all, false))
        : slices(all, shape.subList(1, shape.size()));
  }

  /**
   * As {@link #rows}; but if a sample is a batch, {@code all} may have one row for each of its
   * members.
   */
  static List<GivenLabel> rows(Tensor all, int samples) {
    long rows = all.shape().isEmpty() ? 0 : all.shape().getFirst();
    if (rows <= samples || rows % samples != 0) {
      return rows(all);
    }
    var shape = new ArrayList<>(all.shape());
    shape.set(0, rows / samples);
    shape.addFirst((long) samples);
    return rows(Tensor.wrap(all.bytes(), all.dtype(), shape));
  }

  private static List<GivenLabel> slices(Tensor all, List<Long> shape) {
    long bytes = new TensorType(all.dtype(), shape).bytes();
    return LongStream.range(0, all.shape().getFirst())
        .mapToObj(row -> Tensor.wrap(all.bytes().asSlice(row * bytes, bytes), all.dtype(), shape))
        .map(slice -> new GivenLabel(slice, false))
        .toList();
  }

  /**
   * The labels of a batch of {@code count} samples, each as a batch of one would have it; or none,
   * if this label does not hold as many.
   */
  List<GivenLabel> split(int count) {
    if (count == 1) {
      return List.of(this);
    }
    if (json) {
      JsonNode all = Json.MAPPER.readTree(tensor.bytes().toArray(ValueLayout.JAVA_BYTE));
      return all.isArray() && all.size() == count
          ? Json.list(all, one -> ofJson(List.of(one)))
          : List.of();
    }
    if (tensor.shape().isEmpty() || tensor.shape().getFirst() != count) {
      return List.of();
    }
    var shape = new ArrayList<>(tensor.shape());
    shape.set(0, 1L);
    return slices(tensor, shape);
  }
}
