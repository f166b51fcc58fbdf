package dev.layerscope.pipeline;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Sample;
import java.util.List;

/** The recipe, the target and the calibration samples of a program. A dump has no such samples. */
public record BuildSpec(Recipe recipe, Target target, List<Sample> calibration) {}
