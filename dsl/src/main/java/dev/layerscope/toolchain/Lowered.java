package dev.layerscope.toolchain;

import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.StoredTensor;
import java.util.List;

/**
 * What the lower stage leaves.
 *
 * @param network the graph, for the host
 * @param convertedOutputs what the converted model gives for the example; empty for fp16
 * @param entry the cache's folder, which holds {@link #PROGRAM} if it was compiled
 */
public record Lowered(Network network, List<StoredTensor> convertedOutputs, Cache.Entry entry) {
  public static final String PROGRAM = "program.pte";
}
