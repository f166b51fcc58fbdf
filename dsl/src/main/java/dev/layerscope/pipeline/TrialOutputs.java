package dev.layerscope.pipeline;

import dev.layerscope.graph.StoredTensor;
import java.util.List;
import tools.jackson.databind.JsonNode;

/**
 * What a trial gave for each held-out sample.
 *
 * @param judged the outputs with the taps
 * @param sources the noise of each rounding, as the worker lists it
 */
public record TrialOutputs(
    List<List<StoredTensor>> outputs, List<List<StoredTensor>> judged, JsonNode sources) {}
