package dev.layerscope.executorch;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A graph of an ETRecord, put into the form in which the worker describes graphs. */
public final class RecordedGraph {
  private static final List<String> DTYPES =
      List.of(
          "",
          "uint8",
          "int8",
          "int16",
          "int32",
          "int64",
          "float16",
          "float32",
          "float64",
          "",
          "",
          "",
          "bool",
          "bfloat16",
          "uint16");
  private static final List<String> MEMORY_FORMATS =
      List.of("", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format");
  private static final Pattern NAMESPACE =
      Pattern.compile("^(executorch\\.exir\\.dialects\\.\\w+\\.ops|torch\\.ops)\\.");
  private static final Pattern FRAME =
      Pattern.compile("File \"([^\"\\n]*)\", line (\\d+).*(?:\\n {4}(.*))?");

  private final Region region;
  private final JsonNode graph;
  private final JsonNode signature;

  RecordedGraph(Region region, JsonNode module) {
    this.region = region;
    graph = module.path("graph");
    signature = module.path("signature");
  }

  /** The paths of its operators under {@code torch.ops}. */
  public List<String> operators() {
    return graph.path("nodes").valueStream().map(RecordedGraph::operator).distinct().toList();
  }

  /**
   * Every node. The file names all arguments; those in an operator's {@code positional} are given
   * by position. {@code constant} finds a constant's bytes by its key and its type.
   */
  public List<JsonNode> describe(
      Map<String, List<String>> positional, BiFunction<String, TensorType, StoredTensor> constant) {
    if (signature.path("output_specs").valueStream().anyMatch(spec -> !spec.has("user_output"))) {
      throw new LayerscopeException(
          "Cannot follow %s: the model changes a buffer or an input in place, and Layerscope does not follow state from call to call."
              .formatted(region.file()));
    }
    var nodes = new ArrayList<JsonNode>();
    signature.path("input_specs").forEach(spec -> nodes.add(placeholder(spec, constant)));
    graph.path("nodes").forEach(node -> addCall(node, positional.get(operator(node)), nodes));
    List<String> outputs = Json.list(graph.path("outputs"), RecordedGraph::tensorName);
    nodes.add(Json.object("name", "output", "kind", "output", "op", "", "inputs", outputs));
    return nodes;
  }

  private ObjectNode placeholder(
      JsonNode spec, BiFunction<String, TensorType, StoredTensor> constant) {
    if (spec.has("user_input")) {
      return node(tensorName(spec.path("user_input").path("arg")), "placeholder");
    }
    String kind = Iterables.getOnlyElement(spec.propertyNames());
    String name = spec.path(kind).path("arg").path("name").asString();
    String key = spec.path(kind).path(kind + "_name").asString();
    return node(name, "constant").set("stored", constant.apply(key, type(name)).toJson());
  }

  private ObjectNode node(String name, String kind) {
    TensorType type = type(name);
    ObjectNode typeJson = Json.object("dtype", type.dtype().toString(), "shape", type.shape());
    return Json.object("name", name, "kind", kind, "op", "", "type", typeJson);
  }

  private void addCall(JsonNode call, @Nullable List<String> positional, List<JsonNode> nodes) {
    var inputs = new ArrayList<String>();
    ArrayNode args = Json.MAPPER.createArrayNode();
    ObjectNode kwargs = Json.object();
    for (JsonNode input : call.path("inputs")) {
      String name = input.path("name").asString();
      JsonNode value = argument(input.path("arg"), inputs);
      if (positional == null || positional.indexOf(name) == args.size()) {
        args.add(value);
      } else {
        kwargs.set(name, value);
      }
    }
    JsonNode outputs = call.path("outputs");
    boolean listed = outputs.path(0).has("as_tensors");
    List<String> results =
        listed
            ? Json.list(outputs.get(0).get("as_tensors"), tensor -> tensor.path("name").asString())
            : Json.list(outputs, RecordedGraph::tensorName);
    boolean several = listed || results.size() > 1;
    if (results.isEmpty() || (!several && results.getFirst().isEmpty())) {
      return; // An assertion, or arithmetic on shapes.
    }
    String name = several ? call.path("name").asString() : results.getFirst();
    ObjectNode node =
        several ? Json.object("name", name, "kind", "call_function") : node(name, "call_function");
    JsonNode metadata = call.path("metadata");
    node.setAll(
        Json.object("op", operator(call), "args", args, "kwargs", kwargs, "inputs", inputs));
    int handle = Integer.parseInt(metadata.path("debug_handle").asString("0"));
    nodes.add(node.put("several", several).put("handle", handle).set("stamps", origin(metadata)));
    for (int index = 0; several && index < results.size(); index++) {
      String result = results.get(index);
      if (!result.isEmpty() && !result.startsWith(name + "_unused_")) {
        List<Object> itemArgs = List.of(Json.object("input", 0), index);
        nodes.add(
            node(result, "item").setAll(Json.object("inputs", List.of(name), "args", itemArgs)));
      }
    }
  }

  private JsonNode argument(JsonNode union, List<String> inputs) {
    String kind = union.propertyNames().iterator().next();
    JsonNode value = union.path(kind);
    return switch (kind) {
      case "as_none" -> Json.MAPPER.nullNode();
      case "as_int", "as_ints", "as_bool", "as_bools", "as_string", "as_strings" -> value;
      case "as_float" -> number(value);
      case "as_floats" -> Json.tree(Json.list(value, RecordedGraph::number));
      case "as_tensor" -> input(value, inputs);
      case "as_tensors" -> Json.tree(Json.list(value, tensor -> input(tensor, inputs)));
      case "as_optional_tensors", "as_sym_ints", "as_sym_bools" ->
          Json.tree(Json.list(value, item -> argument(item, inputs)));
      case "as_scalar_type" -> Json.object("torch", DTYPES.get(value.asInt()));
      case "as_memory_format" -> Json.object("torch", MEMORY_FORMATS.get(value.asInt()));
      case "as_layout" -> Json.object("torch", "strided");
      case "as_device" -> Json.tree("cpu");
      default -> throw unsupported("an argument " + kind);
    };
  }

  private static JsonNode input(JsonNode tensor, List<String> inputs) {
    inputs.add(tensor.isString() ? tensor.asString() : tensor.path("name").asString());
    return Json.object("input", inputs.size() - 1);
  }

  private static JsonNode number(JsonNode value) {
    double number = value.doubleValue();
    return Double.isFinite(number)
        ? Json.tree(number)
        : Json.object("float", Numbers.exact(number));
  }

  private TensorType type(String name) {
    JsonNode meta = graph.path("tensor_values").path(name);
    if (meta.path("sizes").valueStream().anyMatch(size -> size.has("as_expr"))) {
      throw unsupported("a dynamic shape at " + name);
    }
    return region.type(
        DType.valueOf(DTYPES.get(meta.path("dtype").asInt()).toUpperCase(Locale.ROOT)),
        Json.list(meta.path("sizes"), size -> size.get("as_int").asLong()));
  }

  /** The innermost module, and the innermost line of source outside PyTorch. */
  private static ObjectNode origin(JsonNode metadata) {
    if (!metadata.has("nn_module_stack")) {
      return Json.object();
    }
    String innermost =
        Splitter.on(';').splitToList(metadata.get("nn_module_stack").asString()).getLast();
    ObjectNode origin =
        Json.object("module", Iterables.get(Splitter.on(',').split(innermost), 1, ""));
    Matcher frame = FRAME.matcher(metadata.path("stack_trace").asString(""));
    while (frame.find()) {
      String file = frame.group(1);
      if (!file.contains("-packages/torch/")) {
        origin.put("source", file.substring(file.lastIndexOf('/') + 1) + ":" + frame.group(2));
        origin.put("code", Strings.nullToEmpty(frame.group(3)).strip());
      }
    }
    return origin;
  }

  private static String operator(JsonNode node) {
    return NAMESPACE.matcher(node.path("target").asString()).replaceFirst("");
  }

  private static String tensorName(JsonNode argument) {
    return argument.path("as_tensor").path("name").asString("");
  }

  private LayerscopeException unsupported(String what) {
    return new LayerscopeException(
        "Cannot follow %s: its graph has %s. Layerscope follows fixed shapes, and no control flow."
            .formatted(region.file(), what));
  }
}
