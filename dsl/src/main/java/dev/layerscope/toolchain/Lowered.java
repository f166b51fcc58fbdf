package dev.layerscope.toolchain;

import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.StoredTensor;
import java.util.List;
import java.util.Optional;

/**
 * A graph with its program.
 *
 * @param network the graph, for the host
 * @param convertedOutputs what the converted model gives for the example; empty for fp16
 * @param binary the .pte, if there is one
 */
public record Lowered(
    Network network, List<StoredTensor> convertedOutputs, Optional<Binary> binary) {
  public static final String PROGRAM = "program.pte";
  public static final String GRAPH = "graph.json";
  public static final String CONSTANTS = "constants.bin";
}
