package dev.layerscope.compare;

import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Side;
import java.util.List;

/**
 * How to compare.
 *
 * @param reference F or W
 * @param foldsRelu whether the target is known to fold a ReLU into its producer
 * @param metrics the users' own metrics
 */
public record Settings(Side reference, boolean foldsRelu, List<CompareOption.Metric> metrics) {}
