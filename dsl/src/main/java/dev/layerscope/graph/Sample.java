package dev.layerscope.graph;

import java.util.List;

/** The inputs of one execution, and the digest of their content. */
public record Sample(List<StoredTensor> inputs, String digest) {}
