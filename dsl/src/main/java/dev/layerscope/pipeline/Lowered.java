package dev.layerscope.pipeline;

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
 * @param training what training left, if there was any
 */
public record Lowered(
    Network network,
    List<StoredTensor> convertedOutputs,
    Optional<Binary> binary,
    Optional<Trained> training) {
  /**
   * The loss of each training iteration, and the trained model's outputs for the example with
   * quantization switched off.
   */
  public record Trained(List<Double> losses, List<StoredTensor> floatOutputs) {}

  /** A finished program, for which the results of conversion and training are not known. */
  public Lowered(Network network, Binary binary) {
    this(network, List.of(), Optional.of(binary), Optional.empty());
  }

  public static final String PROGRAM = "program.pte";
}
