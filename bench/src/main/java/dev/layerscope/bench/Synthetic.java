package dev.layerscope.bench;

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
import java.nio.file.StandardOpenOption;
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
    return Json.object(
        "name",
        name(position),
        "kind",
        kind,
        "op",
        op,
        "args",
        inputs.isEmpty() ? List.of() : List.of(Map.of("input", 0)),
        "kwargs",
        Map.of(),
        "inputs",
        inputs,
        "several",
        false,
        "type",
        Json.object("dtype", "float32", "shape", List.of(values)),
        "handle",
        position + 1,
        "encoding",
        Json.object("scale", SCALE, "zeroPoint", ZERO, "min", 0, "max", 255),
        "deviceNames",
        Map.of("0", name(position) + "@0"),
        "stamps",
        Map.of("module", position == 0 ? "" : module));
  }

  /** Writes the graph as the worker would, and reads it back. */
  Network network() {
    List<ObjectNode> nodes =
        IntStream.rangeClosed(0, layers + 1)
            .mapToObj(
                i ->
                    i == 0
                        ? node(0, "placeholder", "", List.of())
                        : i <= layers
                            ? node(i, "call_function", "aten.neg.default", List.of(name(i - 1)))
                            : node(i, "output", "", List.of(name(layers)))
                                .put("name", "output")
                                .set("args", Json.tree(List.of(List.of(Map.of("input", 0))))))
            .toList();
    Json.write(
        folder.resolve(NetworkReader.GRAPH),
        Json.object(
            "edge", nodes,
            "partitions", List.of(Json.object("before", nodes, "after", nodes)),
            "instructions", Map.of("0", IntStream.rangeClosed(2, layers + 1).toArray())));
    return NetworkReader.read(folder, false);
  }

  /** The value of a layer at a position, in steps. */
  private int steps(int layer, long at) {
    int sign = layer % 2 == 0 ? 1 : -1;
    int offset =
        layer >= faulty() && faulty() > 0
            ? ((layer - faulty()) % 2 == 0 ? OFFSET_STEPS : -OFFSET_STEPS)
            : 0;
    return sign * ((int) (at % PERIOD) - PERIOD / 2) + offset;
  }

  Sample sample() {
    return new Sample(List.of(write("input.bin", 0, DType.FLOAT32)), "synthetic");
  }

  Dump dump() {
    var entries = new ArrayList<Dump.Entry>();
    for (int layer = 1; layer <= layers; layer++) {
      entries.add(
          new Dump.Entry(
              Dump.Kind.DELEGATE,
              0,
              name(layer) + "@0",
              write(Dump.TENSORS, layer, DType.UINT8),
              List.of()));
    }
    entries.add(
        new Dump.Entry(
            Dump.Kind.OUTPUT, 0, "", write(Dump.TENSORS, layers, DType.FLOAT32), List.of()));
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
          try (OutputStream out =
              Files.newOutputStream(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            for (long left = stored.type().bytes(); left > 0; left -= block.capacity()) {
              out.write(block.array(), 0, (int) Math.min(left, block.capacity()));
            }
            out.write(new byte[Math.floorMod(-stored.type().bytes(), StoredTensor.ALIGNMENT)]);
          }
        });
    return stored;
  }
}
