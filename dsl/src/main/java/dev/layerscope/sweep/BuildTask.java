package dev.layerscope.sweep;

import dev.layerscope.align.NetworkReader;
import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.api.Recipe;
import dev.layerscope.cache.Cache;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.report.SweepDocument;
import dev.layerscope.session.Session;
import dev.layerscope.task.Slot;
import dev.layerscope.task.Task;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Quantizes a row and builds its program as it ships. The result has the quantization, so that no
 * other executor repeats that; and {@code withProgram}, the files of the lowering.
 */
record BuildTask(RowPlan plan, boolean withProgram) implements Task {
  private static final String SIZE = "size.json";
  private static final String QUANTIZED = "quantized-";

  @Override
  public String key() {
    return Digest.of(plan.key(Plan.Purpose.PLAIN), withProgram);
  }

  @Override
  public boolean hasLargeResult() {
    return true;
  }

  @Override
  public void run(Session session, Slot slot, Path result) {
    BuiltProgram built = plan.in(session, Plan.Purpose.PLAIN);
    Lowered lowered;
    try (var silent = new Job(_ -> {})) {
      lowered = built.lowerExactly(silent);
    }
    Path program = lowered.binary().orElseThrow().file();
    Network network = lowered.network();
    Json.write(
        result.resolve(SIZE),
        new SweepDocument.Size(
            program.toFile().length(), activationBytes(network), network.partitionCount()));
    session
        .toolchain()
        .quantization(built.plan())
        .ifPresent(
            entry ->
                entry
                    .checksums()
                    .keySet()
                    .forEach(
                        name -> Cache.link(entry.file(name), result.resolve(QUANTIZED + name))));
    if (withProgram) {
      Stream.of(Lowered.PROGRAM, NetworkReader.GRAPH, NetworkReader.CONSTANTS)
          .forEach(name -> Cache.link(program.resolveSibling(name), result.resolve(name)));
    }
  }

  /**
   * What one inference writes. Operators that only move values are left out, since a compiler may
   * drop them.
   */
  private static long activationBytes(Network network) {
    long bytes = 0;
    for (Node node : network.graph().nodes()) {
      for (Value value : node.moves() ? List.<Value>of() : node.outputs()) {
        bytes += network.bytes(node, value);
      }
    }
    return bytes;
  }

  static SweepDocument.Size size(Cache.Entry result) {
    return Json.MAPPER.readValue(result.file(SIZE), SweepDocument.Size.class);
  }

  /** The files of the quantization, by their names. */
  static Map<String, Path> quantization(Cache.Entry result) {
    return result.checksums().keySet().stream()
        .filter(name -> name.startsWith(QUANTIZED))
        .collect(Collectors.toMap(name -> name.substring(QUANTIZED.length()), result::file));
  }

  static Lowered lowered(Cache.Entry result, Recipe recipe) {
    return new Lowered(
        NetworkReader.read(result.folder(), Precision.of(recipe.precision()).isHalf()),
        new Binary(result.file(Lowered.PROGRAM), result.checksum(Lowered.PROGRAM)));
  }
}
