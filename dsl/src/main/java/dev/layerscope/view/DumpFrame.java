package dev.layerscope.view;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.DeviceTensor;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.graph.Network;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** Saves a dump's tensors as {@code .npy} files, and lists them. */
public final class DumpFrame {
  private DumpFrame() {}

  public static Table save(String title, Network network, MatchedDump dump, Path folder) {
    Table table = new TextTable(title);
    Stream.of("tensor", "where", "layer", "role", "type", "device shape", "encoding", "file")
        .forEach(name -> table.addColumns(StringColumn.create(name)));
    Map<String, Integer> order = new HashMap<>();
    network
        .graph()
        .nodes()
        .forEach(node -> node.outputs().forEach(value -> order.put(value.name(), order.size())));
    Comparator<DeviceTensor> graphOrder =
        Comparator.comparing(tensor -> order.getOrDefault(tensor.meaning().value(), order.size()));
    for (DeviceTensor tensor : dump.tensors().stream().sorted(graphOrder).toList()) {
      String where = tensor.key().partition() < 0 ? "cpu" : "npu " + tensor.key().partition();
      String file =
          (where.replace(" ", "") + "-" + tensor.key().name()).replaceAll("[^\\w@.-]", "_")
              + ".npy";
      try (Arena arena = Arena.ofConfined()) {
        tensor.raw().map(arena).save(folder.resolve(file).toString());
      } catch (UncheckedIOException e) {
        throw new LayerscopeException(e.getMessage() + ".", e);
      }
      List<String> cells =
          List.of(
              tensor.key().name(),
              where,
              network.graph().layerName(tensor.meaning().value()),
              tensor.meaning().role().toString(),
              tensor.raw().type().dtype().toString(),
              tensor.raw().type().shape().toString(),
              Objects.toString(tensor.meaning().encoding(), ""),
              file);
      IntStream.range(0, cells.size()).forEach(i -> table.stringColumn(i).append(cells.get(i)));
    }
    return table;
  }
}
