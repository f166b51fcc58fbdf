package dev.layerscope.align;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Preconditions;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.cache.Cache;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.EtRecord;
import dev.layerscope.executorch.RecordedGraph;
import dev.layerscope.executorch.SavedTensor;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.DumpLayout.Meaning;
import dev.layerscope.graph.DumpLayout.Role;
import dev.layerscope.graph.Encodings;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * The network of an ETRecord, tied to the tensors of a dump. The files do not say in which order
 * the device holds axes, nor what the tensors are that preprocessing added: those are left unused,
 * with their encodings.
 */
public final class RecordedNetwork {
  private static final Pattern TENSOR =
      Pattern.compile("(?:output_)?(.*?)(?:_(\\d{1,9}))?@(\\d{1,4})(?:_\\d+)?");

  private final EtRecord etRecord;
  private final Dump dump;
  private final EdgeGraph edge;
  private final List<CompiledEncoding> compiled;
  private final Map<String, Encoding> encodings;
  private final Map<DumpLayout.Key, Meaning> tensors = new LinkedHashMap<>();

  private RecordedNetwork(
      EtRecord etRecord, Dump dump, EdgeGraph edge, List<CompiledEncoding> compiled) {
    this.etRecord = etRecord;
    this.dump = dump;
    this.edge = edge;
    this.compiled = compiled;
    encodings = new HashMap<>(edge.encodings());
  }

  /**
   * A network that the host can run. {@code positionalArguments} looks up the names of the
   * positional arguments of operators.
   */
  public static Network read(
      EtRecord etRecord,
      Dump dump,
      List<CompiledEncoding> compiled,
      boolean halfPrecision,
      Function<List<String>, Map<String, List<String>>> positionalArguments,
      Cache cache) {
    Supplier<List<JsonNode>> nodes = () -> describe(etRecord, positionalArguments, cache);
    Network network = assemble(etRecord, dump, nodes, compiled, halfPrecision);
    OperatorAllowlist.requireArithmetic(network, etRecord.file());
    return network;
  }

  /** A network that only gives names. It takes no Python, and its constants are not read. */
  public static Network outline(EtRecord etRecord, Dump dump, List<CompiledEncoding> compiled) {
    Path file = etRecord.file();
    Supplier<List<JsonNode>> nodes =
        () -> etRecord.qnnGraph().describe(Map.of(), (_, type) -> new StoredTensor(file, 0, type));
    return assemble(etRecord, dump, nodes, compiled, false);
  }

  private static List<JsonNode> describe(
      EtRecord etRecord,
      Function<List<String>, Map<String, List<String>>> positionalArguments,
      Cache cache) {
    RecordedGraph graph = etRecord.qnnGraph();
    Map<String, SavedTensor> constants = etRecord.constants();
    List<String> operators =
        graph.operators().stream().filter(OperatorAllowlist::isArithmetic).toList();
    return graph.describe(
        positionalArguments.apply(operators),
        (key, type) -> {
          SavedTensor saved =
              requireNonNull(constants.get(key), "the constant " + key + " is missing");
          Preconditions.checkState(
              saved.type().equals(type), "the constant %s has another type", key);
          return saved.stored(() -> cache.inHeldFolder(folder -> folder));
        });
  }

  private static Network assemble(
      EtRecord etRecord,
      Dump dump,
      Supplier<List<JsonNode>> nodes,
      List<CompiledEncoding> compiled,
      boolean halfPrecision) {
    return etRecord.understood(
        () -> {
          var edge = new EdgeGraph(Lists.transform(nodes.get(), FxNode::new), etRecord.file());
          return new RecordedNetwork(etRecord, dump, edge, compiled).network(halfPrecision);
        });
  }

  private Network network(boolean halfPrecision) {
    var members = new HashMap<String, Integer>();
    var partitions = new HashMap<Integer, Integer>();
    var cpuNodes = new HashMap<Integer, String>();
    var byInstruction = new TreeMap<Integer, JsonNode>();
    for (var entry : etRecord.handles().properties()) {
      byInstruction.put(Integer.valueOf(entry.getKey()), entry.getValue());
    }
    Map<Integer, Map<String, Integer>> tensorHandles = etRecord.tensorHandles();
    byInstruction.forEach(
        (instruction, handles) -> {
          if (!handles.isArray()) {
            edge.withHandle(handles.asInt(0))
                .ifPresent(node -> cpuNodes.put(instruction, node.name()));
            return;
          }
          int partition = partitions.size();
          partitions.put(instruction, partition);
          Set<String> own = edge.withHandles(handles).map(Node::name).collect(toSet());
          own.forEach(name -> members.put(name, partition));
          List<Node> nodes =
              edge.graph().nodes().stream().filter(node -> own.contains(node.name())).toList();
          tie(instruction, partition, nodes, tensorHandles.getOrDefault(instruction, Map.of()));
        });
    placeUnnumberedBoundaries(members, cpuNodes, byInstruction.keySet());
    var rounding = new Encodings(encodings, Map.of(), halfPrecision);
    var layout = new DumpLayout(tensors, Map.of(), partitions, cpuNodes, Optional.empty());
    return new Network(edge.graph(), edge.constants(), rounding, members, layout);
  }

  /**
   * From ExecuTorch 1.6, LPAI's quantizes and dequantizes have no handles. One that touches a
   * partition's operator is in it. The others run on the CPU, in graph order, as the instructions
   * that the ETRecord leaves out.
   */
  private void placeUnnumberedBoundaries(
      Map<String, Integer> members, Map<Integer, String> cpuNodes, Set<Integer> recorded) {
    Graph graph = edge.graph();
    Map<String, Integer> operators = Map.copyOf(members);
    var onCpu = new ArrayList<Node>();
    for (Node node : graph.nodes()) {
      if (node.kind() == Node.Kind.BOUNDARY
          && !members.containsKey(node.name())
          && !cpuNodes.containsValue(node.name())) {
        Stream<Node> neighbours =
            node.is(OpKind.DEQUANTIZE)
                ? graph.users(node.result()).stream()
                : node.inputs().stream().filter(graph::computes).map(graph::producer);
        neighbours
            .flatMap(near -> Stream.ofNullable(operators.get(near.name())))
            .findFirst()
            .ifPresentOrElse(
                partition -> members.put(node.name(), partition), () -> onCpu.add(node));
      }
    }
    List<Integer> left =
        dump.byInstruction(Dump.Kind.VALUE).keySet().stream()
            .filter(instruction -> !recorded.contains(instruction))
            .sorted()
            .toList();
    if (left.size() == onCpu.size()) {
      Streams.forEachPair(left.stream(), onCpu.stream().map(Node::name), cpuNodes::put);
    }
  }

  /**
   * The map of handles also lists the names of earlier partitions, which this one may use for other
   * nodes.
   */
  private void tie(
      int instruction, int partition, List<Node> members, Map<String, Integer> handles) {
    List<Dump.Entry> entries =
        dump.byInstruction(Dump.Kind.DELEGATE).getOrDefault(instruction, List.of());
    List<String> names = Lists.transform(entries, Dump.Entry::name);
    List<String> leaving =
        names.reversed().stream().filter(name -> name.startsWith("output_")).toList();
    Function<String, Optional<Node>> mapped =
        name ->
            Optional.ofNullable(handles.get(name))
                .flatMap(edge::withHandle)
                .filter(members::contains);
    List<String> loose = names.stream().filter(name -> mapped.apply(name).isEmpty()).toList();
    var unnamed = new ArrayList<>(members);
    names.forEach(name -> mapped.apply(name).ifPresent(unnamed::remove));
    for (Dump.Entry entry : entries) {
      String name = entry.name();
      Encoding encoding = CompiledEncoding.of(compiled, entry).orElse(null);
      Value value =
          mapped.apply(name).or(() -> withSeveralOutputs(name, loose, unnamed)).stream()
              .flatMap(node -> node.outputs().stream())
              .filter(output -> output.index() == part(name, 3))
              .findFirst()
              .orElse(null);
      if (value != null && encoding != null && value.isFloat()) {
        encodings.putIfAbsent(value.name(), encoding);
      }
      Meaning meaning =
          value == null
              ? new Meaning(name, Role.UNUSED, encoding, List.of(), -1)
              : new Meaning(value.name(), Role.RESULT, encoding, List.of(), leaving.indexOf(name));
      tensors.put(new DumpLayout.Key(partition, name), meaning);
    }
  }

  /**
   * The map of handles omits nodes with several tensors. A partition renumbers its nodes, but keeps
   * their order.
   */
  private static Optional<Node> withSeveralOutputs(
      String name, List<String> loose, List<Node> unnamed) {
    List<Integer> numbers =
        loose.stream()
            .filter(other -> stem(other).equals(stem(name)))
            .map(other -> part(other, 2))
            .distinct()
            .sorted()
            .toList();
    List<Node> nodes =
        unnamed.stream()
            .filter(node -> node.several() && stem(node.name() + "@0").equals(stem(name)))
            .toList();
    return nodes.size() == numbers.size()
        ? Optional.of(nodes.get(numbers.indexOf(part(name, 2))))
        : Optional.empty();
  }

  private static String stem(String name) {
    Matcher parts = TENSOR.matcher(name);
    return parts.matches() ? parts.group(1) : name;
  }

  /** A name's second part is its node's number, and the third that of the output. */
  private static int part(String name, int group) {
    Matcher parts = TENSOR.matcher(name);
    return parts.matches() && parts.group(group) != null ? Integer.parseInt(parts.group(group)) : 0;
  }
}
