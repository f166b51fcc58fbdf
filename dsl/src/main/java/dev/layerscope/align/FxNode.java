package dev.layerscope.align;

import com.google.common.base.Splitter;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/** A node of an FX graph as the worker describes it. */
public record FxNode(JsonNode json) {
  public static List<FxNode> list(JsonNode array) {
    return Json.list(array, FxNode::new);
  }

  public String name() {
    return json.path("name").asString();
  }

  /**
   * Whether its kind is the given one of {@code placeholder}, {@code constant}, {@code state},
   * {@code call_function}, {@code item} or {@code output}.
   */
  public boolean is(String kind) {
    return json.path("kind").asString().equals(kind);
  }

  public String operator() {
    return json.path("op").asString();
  }

  /** The operator without namespace or overload. */
  public String op() {
    return Splitter.on('.').splitToStream(operator()).skip(1).findFirst().orElse(operator());
  }

  public List<String> inputs() {
    return Json.list(json.path("inputs"), JsonNode::asString);
  }

  boolean isQuantize() {
    return OpKind.is(op(), OpKind.QUANTIZE);
  }

  public boolean isDequantize() {
    return OpKind.is(op(), OpKind.DEQUANTIZE);
  }

  boolean hasSeveralOutputs() {
    return json.path("several").asBoolean();
  }

  /** The output that an {@code item} selects. */
  int index() {
    return json.path("args").path(1).asInt();
  }

  /** Its debug handle, or 0. */
  public int handle() {
    return json.path("handle").asInt(0);
  }

  Optional<TensorType> type() {
    return present("type").map(TensorType::fromJson);
  }

  Optional<Encoding> encoding() {
    return present("encoding").map(encoding -> Json.MAPPER.treeToValue(encoding, Encoding.class));
  }

  /** The encoding in the arguments of a quantize or dequantize. */
  Encoding encodingInArguments() {
    JsonNode args = json.path("args");
    return new Encoding(
        args.get(1).asDouble(), args.get(2).asLong(), args.get(3).asLong(), args.get(4).asLong());
  }

  List<Integer> axes() {
    return Json.list(json.path("axes"), JsonNode::asInt);
  }

  /** QNN's name for each output that it defined. */
  public Map<Integer, String> deviceNames() {
    var names = new TreeMap<Integer, String>();
    json.path("deviceNames")
        .forEachEntry((index, name) -> names.put(Integer.valueOf(index), name.asString()));
    return names;
  }

  Optional<StoredTensor> tensor(String field, Path folder) {
    return present(field).map(stored -> StoredTensor.fromJson(stored, folder));
  }

  Node.Call call() {
    return new Node.Call(operator(), json.path("args"), json.path("kwargs"));
  }

  /** The buffer that a {@code state} is. */
  String buffer() {
    return json.path("buffer").asString("");
  }

  /** The buffers whose new values an {@code output} returns first. */
  List<String> buffers() {
    return Json.list(json.path("buffers"), JsonNode::asString);
  }

  /** The type of the codes that the program has in place of this input or output. */
  Optional<DType> coded() {
    return present("coded").map(name -> DType.valueOf(name.asString().toUpperCase(Locale.ROOT)));
  }

  public Optional<Node.Origin> origin() {
    JsonNode stamps = json.path("stamps");
    return stamps.has("module")
        ? Optional.of(
            new Node.Origin(
                stamps.path("module").asString(),
                stamps.path("source").asString(""),
                stamps.path("code").asString(""),
                stamps.path("aten").asString(""),
                Splitter.on(' ').omitEmptyStrings().splitToList(stamps.path("types").asString(""))))
        : Optional.empty();
  }

  private Optional<JsonNode> present(String field) {
    return Optional.ofNullable(json.hasNonNull(field) ? json.get(field) : null);
  }
}
