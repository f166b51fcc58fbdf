package dev.layerscope.forecast;

import dev.layerscope.api.Observer;
import dev.layerscope.tensor.Encoding;
import java.util.Optional;

/**
 * One observer that the quantizer puts into the graph. All the tensors that share it get one
 * encoding.
 *
 * @param name tells it from the others of its recipe
 * @param kind how it finds its range
 * @param leastScale the smallest scale that it gives
 * @param fixed the encoding, if the operator prescribes one
 */
record RangeObserver(
    String name, Observer kind, Codes codes, float leastScale, Optional<Encoding> fixed) {}
