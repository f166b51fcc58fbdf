package dev.layerscope.align;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Streams;
import com.google.common.graph.Traverser;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.TensorType;
import dev.layerscope.graph.Value;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Sorts the nodes of an edge graph into constants, operators and encodings. */
final class EdgeGraph {
  private static final Node.Call COPY =
      new Node.Call(
          "aten.clone.default", Json.tree(List.of(Json.object("input", 0))), Json.object());

  private final Map<String, FxNode> byName = new HashMap<>();
  private final Map<String, List<FxNode>> users = new HashMap<>();
  private final Map<Integer, Node> byHandle = new HashMap<>();
  private final Map<String, Constant> constants = new HashMap<>();
  private final Map<String, Encoding> encodings = new HashMap<>();
  private final Map<String, DType> coded = new HashMap<>();
  private final Map<String, String> writes = new HashMap<>();
  private final Graph graph;

  EdgeGraph(List<FxNode> described, Path folder) {
    for (FxNode node : described) {
      byName.put(node.name(), node);
      node.inputs()
          .forEach(input -> users.computeIfAbsent(input, _ -> new ArrayList<>()).add(node));
    }
    var nodes = new ArrayList<Node>();
    for (FxNode fx : described) {
      fx.coded().ifPresent(dtype -> coded.put(fx.name(), dtype));
      if (fx.is("state")) {
        nodes.add(state(fx, folder));
        noteEncodings(fx, nodes.getLast());
      } else if (fx.is("constant")) {
        fx.tensor("stored", folder)
            .ifPresent(tensor -> constants.put(fx.name(), new Constant.Stored(tensor)));
      } else if (fx.is("placeholder") || (fx.is("call_function") && !outputs(fx).isEmpty())) {
        Node node = node(fx);
        if (node.kind() != Node.Kind.INPUT && fx.handle() != 0) {
          byHandle.put(fx.handle(), node);
        }
        if (isConstant(fx)) {
          constants.put(
              fx.name(),
              new Constant.Derived(
                  node,
                  fx.tensor("float", folder).orElse(null),
                  fx.tensor("tuned", folder),
                  fx.tensor("exported", folder)));
        } else {
          nodes.add(node);
          noteEncodings(fx, node);
        }
      }
    }
    List<String> buffers = described.getLast().buffers();
    List<String> results = described.getLast().inputs();
    Streams.forEachPair(buffers.stream(), results.stream(), writes::put);
    List<String> outputs = results.subList(buffers.size(), results.size());
    graph = new Graph(SampleSteps.of("forward"), nodes, outputs);
    nodes.forEach(this::requireTensorInputs);
  }

  Graph graph() {
    return graph;
  }

  Map<String, Constant> constants() {
    return constants;
  }

  Map<String, Encoding> encodings() {
    return encodings;
  }

  Map<String, DType> coded() {
    return coded;
  }

  /** The value that each buffer holds after the method. */
  Map<String, String> writes() {
    return writes;
  }

  /**
   * A state node copies the buffer's initial value. Its origin has the buffer's name in place of a
   * module's, and the first source line that reads the buffer.
   */
  private Node state(FxNode fx, Path folder) {
    String initial = fx.name() + ".initial";
    Node.Origin reader = origin(fx);
    constants.put(initial, new Constant.Stored(fx.tensor("stored", folder).orElseThrow()));
    var origin = new Node.Origin(fx.buffer(), reader.source(), reader.code(), "", List.of());
    return new Node(fx.name(), Node.Kind.STATE, COPY, List.of(initial), outputs(fx), false, origin);
  }

  /** The operator, or the derived constant, that has a debug handle. */
  Optional<Node> withHandle(int handle) {
    return Optional.ofNullable(byHandle.get(handle));
  }

  /** The nodes that have the debug handles in a JSON array. */
  Stream<Node> withHandles(JsonNode handles) {
    return handles.valueStream().flatMap(handle -> withHandle(handle.asInt(0)).stream());
  }

  /** A dequantized constant, or a cast of the zero points that go into one. */
  private boolean isConstant(FxNode node) {
    return !node.inputs().isEmpty()
        && constants.keySet().containsAll(node.inputs())
        && (node.isDequantize() || users(node).stream().allMatch(FxNode::isDequantize));
  }

  private static boolean isBoundary(FxNode node) {
    return OpKind.is(node.op(), OpKind.PER_TENSOR) && node.operator().endsWith(".default");
  }

  private Node node(FxNode fx) {
    Node.Kind kind =
        fx.is("placeholder")
            ? Node.Kind.INPUT
            : isBoundary(fx) && !isConstant(fx) ? Node.Kind.BOUNDARY : Node.Kind.OPERATOR;
    List<Value> outputs = outputs(fx);
    if (kind == Node.Kind.BOUNDARY) {
      var floats = new TensorType(DType.FLOAT32, outputs.getFirst().type().shape());
      outputs = List.of(new Value(fx.name(), 0, floats));
    }
    return new Node(
        fx.name(), kind, fx.call(), fx.inputs(), outputs, fx.hasSeveralOutputs(), origin(fx));
  }

  private List<Value> outputs(FxNode node) {
    if (!node.hasSeveralOutputs()) {
      return node.type().map(type -> new Value(node.name(), 0, type)).stream().toList();
    }
    return users(node).stream()
        .filter(user -> user.is("item"))
        .flatMap(
            item -> item.type().map(type -> new Value(item.name(), item.index(), type)).stream())
        .sorted(Comparator.comparingInt(Value::index))
        .toList();
  }

  private void noteEncodings(FxNode fx, Node node) {
    for (Value value : node.outputs()) {
      Optional<Encoding> encoding =
          node.kind() == Node.Kind.BOUNDARY
              ? Optional.of(fx.encodingInArguments())
              : requireNonNull(byName.get(value.name())).encoding().or(fx::encoding);
      encoding.ifPresent(found -> encodings.put(value.name(), found));
    }
  }

  /**
   * A node that a pass added has no origin of its own. It borrows that of a user, or an input, or
   * else of the nearest node after it or before it.
   */
  private Node.Origin origin(FxNode node) {
    Stream<FxNode> sources =
        inputs(node).stream().filter(input -> !constants.containsKey(input.name()));
    Stream<FxNode> later = Streams.stream(Traverser.forGraph(this::users).breadthFirst(node));
    Stream<FxNode> earlier = Streams.stream(Traverser.forGraph(this::inputs).breadthFirst(node));
    Node.Origin found =
        Stream.of(Stream.of(node), users(node).stream(), sources, later, earlier)
            .flatMap(nodes -> nodes)
            .flatMap(neighbour -> neighbour.origin().stream())
            .findFirst()
            .orElse(Node.Origin.UNKNOWN);
    // An input belongs to the model as a whole, and has the line that first reads it.
    return node.is("placeholder")
        ? new Node.Origin("", found.source(), found.code(), "", List.of())
        : found;
  }

  private List<FxNode> inputs(FxNode node) {
    return node.inputs().stream().map(byName::get).toList();
  }

  private List<FxNode> users(FxNode node) {
    return users.getOrDefault(node.name(), List.of());
  }

  private void requireTensorInputs(Node node) {
    for (String input : node.inputs()) {
      if (!graph.computes(input) && !constants.containsKey(input)) {
        throw new LayerscopeException(
            "Cannot walk the graph: %s (%s) reads %s, which is not a tensor. Shapes and arguments must not depend on the data."
                .formatted(node.name(), node.origin().source(), input));
      }
    }
  }
}
