package dev.layerscope.device;

import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Json;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import tools.jackson.databind.JsonNode;

/** Every tensor that one execution logged, in the order of logging. */
public record Dump(List<Entry> entries) {
  static final String INDEX = "index.json";
  static final String TENSORS = "tensors.bin";

  /** Who logged a tensor. */
  public enum Kind {
    /** QNN, by name. */
    DELEGATE,
    /** The runtime: a CPU kernel's result, or an argument of a delegate call. */
    VALUE,
    /** The runtime, at the end. */
    OUTPUT
  }

  /** A logged tensor. Its shape is that of memory; {@code axes} are the logical ones in turn. */
  public record Entry(
      Kind kind, int instruction, String name, StoredTensor tensor, List<Integer> axes) {}

  public static Dump read(Path folder) {
    return new Dump(
        Json.list(
            Json.read(folder.resolve(INDEX)), entry -> entry(entry, folder.resolve(TENSORS))));
  }

  private static Entry entry(JsonNode json, Path file) {
    Kind kind = Kind.valueOf(json.path("kind").asString().toUpperCase(Locale.ROOT));
    List<Long> shape = Json.list(json.path("shape"), JsonNode::asLong);
    List<Integer> axes = Json.list(json.path("dimOrder"), JsonNode::asInt);
    var type =
        new TensorType(
            ScalarTypes.dtype(json.path("scalarType").asInt()),
            axes.isEmpty() ? shape : axes.stream().map(shape::get).toList());
    return new Entry(
        kind,
        json.path("instruction").asInt(),
        json.path("name").asString(),
        new StoredTensor(file, json.path("offset").asLong(), type),
        axes);
  }
}
