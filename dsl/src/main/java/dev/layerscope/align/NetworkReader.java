package dev.layerscope.align;

import dev.layerscope.graph.CpuRounding;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Encodings;
import dev.layerscope.graph.Feed;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Placement;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Encoding;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Reads the graphs that the worker wrote during a lowering into a {@link Network}. */
public final class NetworkReader {
  public static final String GRAPH = "graph.json";
  public static final String CONSTANTS = "constants.bin";

  private NetworkReader() {}

  public static Network read(Path folder, boolean halfPrecision) {
    Network network = read(Json.read(folder.resolve(GRAPH)), folder, halfPrecision);
    boolean partitioned =
        !network.partitions().isEmpty() || !network.placement().fallbacks().isEmpty();
    return partitioned ? CpuRounding.removedFrom(network) : network;
  }

  private static Network read(JsonNode seen, Path folder, boolean halfPrecision) {
    if (!seen.has("methods")) {
      return method(seen, folder, halfPrecision).network();
    }
    var methods = new HashMap<String, Unrolling.Method>();
    seen.path("methods")
        .forEachEntry((name, own) -> methods.put(name, method(own, folder, halfPrecision)));
    IntFunction<List<Feed>> feeds =
        step ->
            Json.list(
                seen.path("feeds").path(step), feed -> Json.MAPPER.treeToValue(feed, Feed.class));
    return Unrolling.of(
        methods,
        Json.list(seen.path("steps"), JsonNode::asString),
        feeds,
        seen.path("sparse").asBoolean(false));
  }

  private static Unrolling.Method method(JsonNode seen, Path folder, boolean halfPrecision) {
    var edge = new EdgeGraph(FxNode.list(seen.path("edge")), folder);
    var operators = new HashMap<DumpLayout.Key, String>();
    var members = new HashMap<String, Integer>();
    var tensors = new HashMap<DumpLayout.Key, DumpLayout.Meaning>();
    var reads = new HashMap<Operand, DumpLayout.Key>();
    var requantized = new HashMap<Operand, Encoding>();
    for (int index = 0; index < seen.path("partitions").size(); index++) {
      var partition = new Partition(index, seen.path("partitions").get(index), edge);
      for (Node member : partition.members()) {
        members.put(member.name(), index);
      }
      tensors.putAll(partition.tensors());
      reads.putAll(partition.reads());
      operators.putAll(partition.operators());
      requantized.putAll(partition.requantized());
    }

    var partitions = new HashMap<Integer, Integer>();
    var cpuNodes = new HashMap<Integer, String>();
    for (var entry : seen.path("instructions").properties()) {
      int instruction = Integer.parseInt(entry.getKey());
      JsonNode handles = entry.getValue();
      if (handles.isArray()) {
        edge.withHandles(handles)
            .sorted(Comparator.comparing(node -> edge.constants().containsKey(node.name())))
            .flatMap(node -> Stream.ofNullable(members.get(node.name())))
            .findFirst()
            .ifPresent(partition -> partitions.put(instruction, partition));
      } else {
        edge.withHandle(handles.asInt(0)).ifPresent(node -> cpuNodes.put(instruction, node.name()));
      }
    }
    // An instruction that copies a new state into its buffer belongs to no node.
    seen.path("stateWrites").forEach(instruction -> cpuNodes.put(instruction.asInt(), ""));
    var fallbacks = new HashMap<String, Placement.Fallback>();
    for (var why : seen.path("fallbacks").properties()) {
      fallbacks.put(
          why.getKey(), Json.MAPPER.treeToValue(why.getValue(), Placement.Fallback.class));
    }
    Graph all = edge.graph();
    int firstTap = all.outputs().size() - seen.path("taps").asInt(0);
    Optional<List<String>> taps =
        Optional.of(all.outputs().subList(firstTap, all.outputs().size()))
            .filter(_ -> seen.has("taps"));
    var graph = new Graph(all.steps(), all.nodes(), all.outputs().subList(0, firstTap));
    var encodings = new Encodings(edge.encodings(), requantized, halfPrecision);
    var layout = new DumpLayout(tensors, reads, partitions, cpuNodes, taps);
    var placement = new Placement(fallbacks, operators, edge.coded());
    var network = new Network(graph, edge.constants(), encodings, members, layout, placement);
    return new Unrolling.Method(network, edge.writes());
  }
}
