package dev.layerscope.view;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.compare.walk.DeviceTensor;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.tensor.Encoding;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import tech.tablesaw.api.Table;

/** Saves a dump's tensors as {@code .npy} files, and lists them. */
public final class DumpFrame {
  private DumpFrame() {}

  /** A tensor with what the frame says of it. Its partition is -1 on the CPU. */
  public record Row(
      String name,
      int partition,
      String layer,
      String role,
      StoredTensor raw,
      Optional<Encoding> encoding) {}

  public static String title(String model, long sample, RanOn ranOn) {
    return "Intermediates of %s, sample %s, on %s".formatted(model, sample, ranOn.description());
  }

  /** A matched dump's tensors, in graph order. */
  public static Table save(String title, Network network, MatchedDump dump, Path folder) {
    Map<String, Integer> order = new HashMap<>();
    for (Node node : network.graph().nodes()) {
      node.outputs().forEach(value -> order.put(value.name(), order.size()));
    }
    Comparator<DeviceTensor> graphOrder =
        Comparator.comparing(tensor -> order.getOrDefault(tensor.meaning().value(), order.size()));
    List<Row> rows =
        dump.tensors().stream().sorted(graphOrder).map(tensor -> row(network, tensor)).toList();
    return save(title, rows, folder);
  }

  public static Table save(String title, List<Row> rows, Path folder) {
    TextTable table =
        TextTable.withTextColumns(
            title, "tensor", "where", "layer", "role", "type", "device shape", "encoding", "file");
    for (Row tensor : rows) {
      String where = tensor.partition() < 0 ? "cpu" : "npu " + tensor.partition();
      String file =
          (where.replace(" ", "") + "-" + tensor.name()).replaceAll("[^\\w@.-]", "_") + ".npy";
      try (Arena arena = Arena.ofConfined()) {
        tensor.raw().map(arena).save(folder.resolve(file).toString());
      } catch (UncheckedIOException e) {
        throw new LayerscopeException(e.getMessage() + ".", e);
      }
      table.addTextRow(
          tensor.name(),
          where,
          tensor.layer(),
          tensor.role(),
          tensor.raw().type().dtype().toString(),
          tensor.raw().type().shape().toString(),
          tensor.encoding().map(Encoding::toString).orElse(""),
          file);
    }
    return table;
  }

  private static Row row(Network network, DeviceTensor tensor) {
    return new Row(
        tensor.key().name(),
        tensor.key().partition(),
        network.graph().layerName(tensor.meaning().value()),
        tensor.meaning().role().toString(),
        tensor.raw(),
        Optional.ofNullable(tensor.meaning().encoding()));
  }
}
