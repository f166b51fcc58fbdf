package dev.layerscope.pipeline;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import dev.layerscope.align.FxNode;
import dev.layerscope.align.NetworkReader;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Placement;
import dev.layerscope.io.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Finds the operators at fault in what the worker noted of a failed quantization or lowering. */
final class ObstacleReader {
  private static final String FAILURE = "failure.json";
  private static final int LONGEST_REASON = 240;

  private final JsonNode method;
  private final List<String> said;
  private final Map<String, FxNode> edge = new LinkedHashMap<>();
  private final Map<String, Placement.Fallback> fallbacks = new LinkedHashMap<>();

  private ObstacleReader(JsonNode method, List<String> said) {
    this.method = method;
    FxNode.list(method.path("edge")).forEach(node -> edge.put(node.name(), node));
    method
        .path("fallbacks")
        .forEachEntry(
            (node, why) ->
                fallbacks.put(node, Json.MAPPER.treeToValue(why, Placement.Fallback.class)));
    // What QNN said as it turned nodes down is no failure: those go to the CPU.
    this.said =
        said.stream()
            .filter(line -> fallbacks.values().stream().noneMatch(why -> why.said().contains(line)))
            .toList();
  }

  /** Empty if the notes in {@code folder} lead to no operator. */
  static Optional<Obstacle> read(Path folder, String failure, boolean quantizing) {
    if (!Files.exists(folder.resolve(FAILURE))) {
      return Optional.empty();
    }
    JsonNode noted = Json.read(folder.resolve(FAILURE));
    Path graph = folder.resolve(NetworkReader.GRAPH);
    JsonNode seen = Files.exists(graph) ? Json.read(graph) : Json.object();
    List<String> said = Json.list(noted.path("said"), JsonNode::asString);
    String error = noted.path("error").asString();
    List<ObstacleReader> methods =
        (seen.has("methods") ? seen.path("methods").valueStream() : Stream.of(seen))
            .map(method -> new ObstacleReader(method, said))
            .toList();
    Optional<FxNode> raised =
        noted.path("node").asOptional().filter(JsonNode::isObject).map(FxNode::new);
    String advice = KnownFailures.on(error + "\n" + String.join("\n", said));
    return Stream.concat(
            methods.stream().map(ObstacleReader::refusedByCompiler),
            raised.stream().map(node -> methodOf(node, methods).raisedAt(node, error, quantizing)))
        .filter(operators -> !operators.isEmpty())
        .findFirst()
        .map(operators -> new Obstacle(failure, operators, advice));
  }

  private static ObstacleReader methodOf(FxNode node, List<ObstacleReader> methods) {
    return methods.stream().filter(one -> one.has(node)).findFirst().orElse(methods.getFirst());
  }

  private boolean has(FxNode node) {
    FxNode known = edge.get(node.name());
    return known != null && known.operator().equals(node.operator());
  }

  /** The node that Python was working on when it raised {@code error}. */
  private List<Obstacle.Operator> raisedAt(FxNode node, String error, boolean quantizing) {
    String reason =
        "ExecuTorch fails with "
            + Ascii.truncate(error.lines().findFirst().orElse(""), LONGEST_REASON, "...");
    if (has(node)) {
      return operators(List.of(requireNonNull(edge.get(node.name()))), reason);
    }
    Obstacle.Kind kind = quantizing ? Obstacle.Kind.QUANTIZER : Obstacle.Kind.LOWERING;
    return node.origin().stream()
        .map(origin -> new Obstacle.Operator(kind, "", node.op(), true, origin, reason))
        .toList();
  }

  /**
   * Partitions are compiled in order, so the last whose tensors have names is the one that failed.
   */
  private List<Obstacle.Operator> refusedByCompiler() {
    List<FxNode> partition =
        method
            .path("partitions")
            .valueStream()
            .map(one -> FxNode.list(one.path("after")))
            .filter(nodes -> nodes.stream().anyMatch(node -> !node.deviceNames().isEmpty()))
            .reduce((_, later) -> later)
            .orElse(List.of());
    Optional<String> noInputs =
        said.stream().filter(line -> line.contains("No graph inputs")).findFirst();
    if (noInputs.isPresent()) {
      String reason =
          "it is in a partition that reads no input of the model, and QNN says: " + noInputs.get();
      // Nodes that compute come first, since they tell the user more than reshapes and casts.
      Function<FxNode, Boolean> tellsLittle =
          node ->
              node.origin().isEmpty()
                  || OpKind.moves(node.op())
                  || OpKind.is(node.op(), OpKind.CAST);
      return inEdgeGraph(partition, partition)
          .sorted(Comparator.comparing(tellsLittle))
          .map(node -> operator(Obstacle.Kind.CONSTANT, node, false, reason))
          .toList();
    }
    List<FxNode> named =
        partition.stream()
            .filter(node -> said.stream().anyMatch(line -> names(line, node)))
            .toList();
    // The line that names a node often says only that it failed, and QNN's first line says why.
    Stream<String> naming =
        said.stream().filter(line -> named.stream().anyMatch(node -> names(line, node)));
    String reason =
        Stream.concat(said.stream().limit(1), naming.limit(1))
            .distinct()
            .map(line -> Ascii.truncate(line, LONGEST_REASON, "..."))
            .collect(joining("; ", "QNN's compiler says: ", ""));
    return operators(inEdgeGraph(named, partition).toList(), reason);
  }

  private static boolean names(String line, FxNode node) {
    return node.is("call_function")
        && Pattern.compile("\\b" + Pattern.quote(node.name()) + "\\b").matcher(line).find();
  }

  /**
   * The edge graph's nodes for some of a partition's. A node that lowering added is replaced by
   * what it reads, and weights by the nodes that read them.
   */
  private Stream<FxNode> inEdgeGraph(List<FxNode> some, List<FxNode> partition) {
    Set<String> sources =
        some.stream()
            .filter(node -> node.handle() == 0)
            .flatMap(node -> node.inputs().stream())
            .collect(toSet());
    Set<Integer> handles =
        Stream.concat(
                some.stream(), partition.stream().filter(node -> sources.contains(node.name())))
            .filter(node -> node.is("call_function"))
            .map(FxNode::handle)
            .collect(toSet());
    var found = new ArrayList<FxNode>();
    for (FxNode node : edge.values()) {
      if (node.is("constant") && sources.contains(node.name())) {
        readers(node).forEach(found::add);
      } else if (node.is("call_function")
          && node.handle() != 0
          && handles.contains(node.handle())) {
        found.add(node);
      }
    }
    return found.stream()
        .flatMap(node -> node.isDequantize() ? readers(node) : Stream.of(node))
        .distinct();
  }

  private Stream<FxNode> readers(FxNode source) {
    return edge.values().stream()
        .filter(node -> node.is("call_function") && node.inputs().contains(source.name()));
  }

  /** These nodes, and all others that the chip is too old for if one of these is. */
  private List<Obstacle.Operator> operators(List<FxNode> nodes, String otherwise) {
    Predicate<FxNode> needsNewerChip =
        node -> fallback(node).filter(Placement.Fallback::needsNewerChip).isPresent();
    var all = new LinkedHashSet<>(nodes);
    if (nodes.stream().anyMatch(needsNewerChip)) {
      edge.values().stream().filter(needsNewerChip).forEach(all::add);
    }
    var operators = new ArrayList<Obstacle.Operator>();
    for (FxNode node : all) {
      boolean askedFor = fallback(node).filter(Placement.Fallback::isAskedFor).isPresent();
      Obstacle.Kind kind = askedFor ? Obstacle.Kind.ASKED_FOR : Obstacle.Kind.LOWERING;
      boolean everywhere =
          edge.values().stream()
              .filter(other -> other.operator().equals(node.operator()))
              .allMatch(all::contains);
      String reason = fallback(node).map(Placement.Fallback::explanation).orElse(otherwise);
      operators.add(operator(kind, node, everywhere, reason));
    }
    return List.copyOf(operators);
  }

  private Optional<Placement.Fallback> fallback(FxNode node) {
    return Optional.ofNullable(fallbacks.get(node.name()));
  }

  private Obstacle.Operator operator(
      Obstacle.Kind kind, FxNode node, boolean everywhere, String reason) {
    Node.Origin origin =
        node.origin()
            .or(() -> readers(node).flatMap(reader -> reader.origin().stream()).findFirst())
            .orElse(Node.Origin.UNKNOWN);
    return new Obstacle.Operator(kind, node.name(), node.op(), everywhere, origin, reason);
  }
}
