package dev.layerscope.executorch;

import com.google.common.collect.Comparators;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Tensor;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Every tensor that one execution logged, in the order of logging. */
public record Dump(List<Entry> entries) {
  public static final String INDEX = "index.json";
  public static final String TENSORS = "tensors.bin";

  /** Who logged a tensor. */
  public enum Kind {
    /** QNN, by name. */
    DELEGATE,
    /** The runtime: a CPU kernel's result, or an argument of a delegate call. */
    VALUE,
    /** The runtime, at the end. */
    OUTPUT
  }

  /** A logged tensor, shaped as in memory. {@code axes} lists the logical axes in memory order. */
  public record Entry(
      Kind kind, int instruction, String name, StoredTensor tensor, List<Integer> axes) {
    /** Its type, with the axes in their logical order. */
    public TensorType logicalType() {
      List<Integer> order = IntStream.range(0, axes.size()).mapToObj(axes::indexOf).toList();
      return tensor.type().inOrder(order);
    }

    /** Its values, with the axes in their logical order. */
    public Tensor read() {
      Tensor raw = tensor.read();
      if (Comparators.isInOrder(axes, Comparator.<Integer>naturalOrder())) {
        return raw;
      }
      List<Long> shape = logicalType().shape();
      int width = raw.dtype().bytes();
      MemorySegment bytes = Arena.ofAuto().allocate(raw.bytes().byteSize(), Long.BYTES);
      for (long at = 0; at < raw.size(); at++) {
        MemorySegment.copy(
            raw.bytes(), at * width, bytes, TensorType.source(shape, axes, at) * width, width);
      }
      return Tensor.wrap(bytes, raw.dtype(), shape);
    }
  }

  /** Joins the dumps of a sample's steps, with instructions numbered as in its network. */
  public static Dump join(SampleSteps steps, List<Dump> dumps) {
    var entries = new ArrayList<Entry>();
    Iterator<Dump> each = dumps.iterator();
    for (int number : steps.running()) {
      SampleSteps.Step step = steps.all().get(number);
      Dump dump = each.next();
      // A method returns its new state ahead of its outputs.
      int output = Math.min(0, step.outputs() - dump.all(Kind.OUTPUT).size());
      for (Entry entry : dump.entries()) {
        boolean isOutput = entry.kind() == Kind.OUTPUT;
        if (!isOutput || (output >= 0 && !step.hidden().contains(output))) {
          int instruction = steps.number(entry.instruction(), number);
          entries.add(
              new Entry(entry.kind(), instruction, entry.name(), entry.tensor(), entry.axes()));
        }
        output += isOutput ? 1 : 0;
      }
    }
    return new Dump(entries);
  }

  public List<Entry> all(Kind kind) {
    return entries.stream().filter(entry -> entry.kind() == kind).toList();
  }

  /** The entries of one kind, by instruction. */
  public Map<Integer, List<Entry>> byInstruction(Kind kind) {
    return all(kind).stream()
        .collect(Collectors.groupingBy(Entry::instruction, TreeMap::new, Collectors.toList()));
  }

  /** Copies the tensors into {@code folder}, in the form that the bridge writes. */
  public void write(Path folder) {
    var index = new ArrayList<ObjectNode>();
    Io.run(
        "write a dump to " + folder,
        () -> {
          try (OutputStream out =
              new BufferedOutputStream(Files.newOutputStream(folder.resolve(TENSORS)))) {
            long offset = 0;
            for (Entry entry : entries) {
              index.add(describe(entry, offset));
              offset += entry.tensor().writeAligned(out);
            }
          }
        });
    Json.write(folder.resolve(INDEX), index);
  }

  private static ObjectNode describe(Entry entry, long offset) {
    return Json.object(
        "kind", entry.kind().name().toLowerCase(Locale.ROOT),
        "instruction", entry.instruction(),
        "name", entry.name(),
        "scalarType", ScalarTypes.number(entry.tensor().type().dtype()),
        "shape", entry.logicalType().shape(),
        "dimOrder", entry.axes(),
        "offset", offset);
  }

  public static Dump read(Path folder) {
    return new Dump(
        Json.list(
            Json.read(folder.resolve(INDEX)), entry -> entry(entry, folder.resolve(TENSORS))));
  }

  private static Entry entry(JsonNode json, Path file) {
    Kind kind = Kind.valueOf(json.path("kind").asString().toUpperCase(Locale.ROOT));
    List<Long> shape = Json.list(json.path("shape"), JsonNode::asLong);
    List<Integer> axes = Json.list(json.path("dimOrder"), JsonNode::asInt);
    TensorType type =
        new TensorType(ScalarTypes.dtype(json.path("scalarType").asInt()), shape).inOrder(axes);
    return new Entry(
        kind,
        json.path("instruction").asInt(),
        json.path("name").asString(),
        new StoredTensor(file, json.path("offset").asLong(), type),
        axes);
  }
}
