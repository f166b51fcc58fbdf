package dev.layerscope.executorch;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.nio.channels.Channels;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectReader;

/** An ETRecord: the graphs of a lowering, and the maps from instructions to their nodes. */
public final class EtRecord {
  private static final String FORMAT = "an ETRecord";
  private static final String MARK = "ETRECORD_V0";
  private static final String METHOD = "forward";
  private static final String QNN_GRAPH = "edge_after_transform/" + METHOD;
  private static final String EDGE_GRAPH = "edge_dialect_exported_program/" + METHOD;

  private final Region region;
  private final Archive archive;

  private EtRecord(Region region) {
    this.region = region;
    archive = new Archive(region);
  }

  /** Whether a file is an ETRecord. The mark is its first entry, so a truncated one has it too. */
  static boolean isOne(Path file) {
    Region region = Region.of(file, FORMAT);
    if (!region.hasAt(0, Archive.ENTRY)) {
      return false;
    }
    try {
      return region.hasAt(Archive.NAME_OFFSET, MARK) || new Archive(region).names().contains(MARK);
    } catch (LayerscopeException e) {
      return false; // Some other damaged zip.
    }
  }

  public static EtRecord read(Path file) {
    return new EtRecord(Region.of(file, FORMAT));
  }

  public Path file() {
    return region.file();
  }

  /**
   * Whether it has the graph after QNN's passes, which is the only one that a dump's handles fit.
   */
  public boolean hasQnnGraph() {
    return archive.names().stream().anyMatch(name -> name.startsWith(QNN_GRAPH));
  }

  /** The minor version of the schema of its graphs, whose major version has always been 5. */
  OptionalInt schemaVersion() {
    return Stream.of(EDGE_GRAPH, QNN_GRAPH, "edge_dialect_exported_program")
        .filter(archive.names()::contains)
        .limit(1)
        .map(name -> json(name).path("schema_version"))
        .filter(version -> version.path("major").asInt(0) == 5)
        .mapToInt(version -> version.path("minor").asInt(0))
        .findFirst();
  }

  public RecordedGraph qnnGraph() {
    return new RecordedGraph(region, json(QNN_GRAPH).path("graph_module"));
  }

  /** The graph's parameters, buffers and constants, by their keys. */
  public Map<String, SavedTensor> constants() {
    var constants = new HashMap<String, SavedTensor>();
    for (String entry : List.of("_state_dict", "_constants")) {
      TorchSave.read(archive.checked(QNN_GRAPH + entry))
          .forEach(named -> constants.put(named.getKey(), named.getValue()));
    }
    return constants;
  }

  /** The file's representative inputs, then those that the model was exported with. */
  public List<List<SavedTensor>> inputs() {
    return Stream.of("representative_inputs", QNN_GRAPH + "_example_inputs")
        .filter(archive.names()::contains)
        .map(archive::checked)
        .filter(entry -> entry.hasAt(0, "PK")) // Older files have a bare pickle here.
        .map(entry -> TorchSave.read(entry).stream().map(Map.Entry::getValue).toList())
        .toList();
  }

  /** For each instruction, its node's debug handle, or a list of those of its partition. */
  public JsonNode handles() {
    return json("debug_handle_map").path(METHOD);
  }

  /**
   * For each partition's instruction, the handles of QNN's tensors, earlier partitions' included.
   */
  public Map<Integer, Map<String, Integer>> tensorHandles() {
    JsonNode delegates = json("delegate_map").path(METHOD);
    return understood(
        () -> {
          var all = new HashMap<Integer, Map<String, Integer>>();
          for (Map.Entry<String, JsonNode> delegate : delegates.properties()) {
            var handles = new HashMap<String, Integer>();
            JsonNode tensors = delegate.getValue().path("delegate_map");
            tensors.forEachEntry((name, list) -> handles.put(name, list.path(0).asInt(0)));
            all.put(Integer.valueOf(delegate.getKey()), handles);
          }
          return all;
        });
  }

  /** Whether it has a program's kernels and partitions, at the same instructions. */
  public boolean describes(Pte program) {
    JsonNode handles = handles();
    List<Pte.Instruction> instructions = program.instructions();
    return handles.size() <= instructions.size()
        && IntStream.range(0, instructions.size())
            .allMatch(
                i ->
                    handles.path(Integer.toString(i)).isArray() == instructions.get(i).delegated());
  }

  /** The scales that calibration gave, from the graph that still has its quantize nodes. */
  public Set<Float> scales() {
    if (!archive.names().contains(EDGE_GRAPH)) {
      return Set.of();
    }
    JsonNode nodes = json(EDGE_GRAPH).path("graph_module").path("graph").path("nodes");
    return understood(
        () ->
            nodes
                .valueStream()
                .flatMap(node -> node.path("inputs").valueStream())
                .filter(input -> input.path("name").asString("").equals("scale"))
                .map(input -> input.path("arg"))
                .filter(argument -> argument.has("as_float"))
                .map(argument -> (float) argument.path("as_float").asDouble())
                .collect(toSet()));
  }

  /** Does work on what the file says. Its JSON may be well formed, and still make no sense. */
  public <T> T understood(Supplier<T> work) {
    return Io.interpreting(
        work, failure -> region.damaged("its content makes no sense (" + failure + ")"));
  }

  private JsonNode json(String name) {
    Region entry = archive.checked(name);
    ObjectReader reader = Json.MAPPER.reader().with(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS);
    return understood(() -> reader.readTree(Channels.newInputStream(new RegionChannel(entry))));
  }
}
