package dev.layerscope.api;

import java.util.List;
import java.util.OptionalDouble;

/**
 * Layerscope's checks of itself.
 *
 * @param floatSqnr F's worst output against the PyTorch model's, in dB
 * @param quantizedSqnr Q's worst output against the converted model's, in dB
 * @param dumped the tensors in the dump of one sample
 * @param unmatched those among them that could not be tied to the graph
 */
public record Checks(
    OptionalDouble floatSqnr, OptionalDouble quantizedSqnr, long dumped, List<String> unmatched) {
  public Checks {
    unmatched = List.copyOf(unmatched);
  }
}
