package dev.layerscope.api;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.TreeMap;

/**
 * Layerscope's checks of itself.
 *
 * @param floatSqnr F's worst output against the PyTorch model's, in dB
 * @param quantizedSqnr Q's worst output against the converted model's, in dB
 * @param dumped the tensors in the dump of one sample
 * @param unmatched those among them that could not be tied to the graph
 * @param undumpedSqnr on a device or with taps, the first sample's worst output against that of the
 *     program built without dumps, in dB
 * @param inferredAxes for a dump whose files do not say, the order in which the device is taken to
 *     hold each layer's axes
 */
public record Checks(
    OptionalDouble floatSqnr,
    OptionalDouble quantizedSqnr,
    long dumped,
    List<String> unmatched,
    OptionalDouble undumpedSqnr,
    Map<String, List<Integer>> inferredAxes) {
  public Checks {
    unmatched = List.copyOf(unmatched);
    inferredAxes = Collections.unmodifiableMap(new TreeMap<>(inferredAxes));
  }

  /** The checks of a run on the emulator. */
  public Checks(
      OptionalDouble floatSqnr, OptionalDouble quantizedSqnr, long dumped, List<String> unmatched) {
    this(floatSqnr, quantizedSqnr, dumped, unmatched, OptionalDouble.empty(), Map.of());
  }
}
