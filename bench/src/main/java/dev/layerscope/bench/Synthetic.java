package dev.layerscope.bench;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import dev.layerscope.align.NetworkReader;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/**
 * A made-up program with its dump: an input at 8 bits, then a chain of negations in one partition.
 * The device that made the dump is right at every layer but {@link #faulty}.
 */
record Synthetic(int layers, long values, Path folder) {
  private static final int PERIOD = 200;
  private static final int ZERO = 128;
  private static final double SCALE = 1.0 / 64;
  private static final int OFFSET_STEPS = 9;
  private static final int BLOCK = PERIOD * 5000;

  /** The position of the layer at which the device adds an offset; the input has 0. */
  int faulty() {
    return 2 * layers / 3;
  }

  private static String name(int position) {
    return position == 0 ? "x" : "neg_" + position;
  }

  private ObjectNode node(int position, String kind, String op, List<String> inputs) {
    String module = "body.%s.%s.op%s".formatted(position / 500, position % 500 / 20, position % 20);
    ObjectNode node = Json.object("name", name(position), "kind", kind, "op", op);
    node.set("args", Json.tree(inputs.isEmpty() ? List.of() : List.of(Map.of("input", 0))));
    node.setAll(Json.object("kwargs", Map.of(), "inputs", inputs, "several", false));
    node.set("type", Json.object("dtype", "float32", "shape", List.of(values)));
    node.put("handle", position + 1);
    node.set("encoding", Json.object("scale", SCALE, "zeroPoint", ZERO, "min", 0, "max", 255));
    node.set("deviceNames", Json.object("0", name(position) + "@0"));
    return node.set("stamps", Json.object("module", position == 0 ? "" : module));
  }

  /** Writes the graph as the worker would, and reads it back. */
  Network network() {
    var nodes = new ArrayList<ObjectNode>();
    nodes.add(node(0, "placeholder", "", List.of()));
    for (int i = 1; i <= layers; i++) {
      nodes.add(node(i, "call_function", "aten.neg.default", List.of(name(i - 1))));
    }
    ObjectNode output = node(layers + 1, "output", "", List.of(name(layers))).put("name", "output");
    nodes.add(output.set("args", Json.tree(List.of(List.of(Map.of("input", 0))))));
    ObjectNode graph = Json.object("edge", nodes);
    graph.putArray("partitions").add(Json.object("before", nodes, "after", nodes));
    graph.set("instructions", Json.object("0", IntStream.rangeClosed(2, layers + 1).toArray()));
    Json.write(folder.resolve(NetworkReader.GRAPH), graph);
    return NetworkReader.read(folder, false);
  }

  /** The value of a layer at a position, in steps. */
  private int steps(int layer, long at) {
    int sign = layer % 2 == 0 ? 1 : -1;
    int offset = 0;
    if (layer >= faulty() && faulty() > 0) {
      offset = (layer - faulty()) % 2 == 0 ? OFFSET_STEPS : -OFFSET_STEPS;
    }
    return sign * ((int) (at % PERIOD) - PERIOD / 2) + offset;
  }

  Sample sample() {
    return new Sample(List.of(write("input.bin", 0, DType.FLOAT32)), "synthetic");
  }

  Dump dump() {
    var entries = new ArrayList<Dump.Entry>();
    for (int layer = 1; layer <= layers; layer++) {
      StoredTensor codes = write(Dump.TENSORS, layer, DType.UINT8);
      entries.add(new Dump.Entry(Dump.Kind.DELEGATE, 0, name(layer) + "@0", codes, List.of()));
    }
    StoredTensor output = write(Dump.TENSORS, layers, DType.FLOAT32);
    entries.add(new Dump.Entry(Dump.Kind.OUTPUT, 0, "", output, List.of()));
    return new Dump(entries);
  }

  private StoredTensor write(String name, int layer, DType dtype) {
    Path file = folder.resolve(name);
    var stored =
        new StoredTensor(file, file.toFile().length(), new TensorType(dtype, List.of(values)));
    ByteBuffer block =
        ByteBuffer.allocate((int) Math.min(BLOCK, values) * dtype.bytes())
            .order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0; block.hasRemaining(); at++) {
      var _ =
          dtype == DType.UINT8
              ? block.put((byte) (steps(layer, at) + ZERO))
              : block.putFloat((float) (steps(layer, at) * SCALE));
    }
    Io.run(
        "write " + file,
        () -> {
          try (OutputStream out = Files.newOutputStream(file, CREATE, APPEND)) {
            for (long left = stored.type().bytes(); left > 0; left -= block.capacity()) {
              out.write(block.array(), 0, (int) Math.min(left, block.capacity()));
            }
            out.write(new byte[Math.floorMod(-stored.type().bytes(), StoredTensor.ALIGNMENT)]);
          }
        });
    return stored;
  }
}
