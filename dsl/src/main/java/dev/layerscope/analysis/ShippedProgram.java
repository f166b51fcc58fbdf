package dev.layerscope.analysis;

import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.samples.Input;
import java.util.List;

/**
 * A program without dumps or taps, in a place that can run it. {@code inputs} are those of its
 * samples.
 */
public record ShippedProgram(
    ResolvedProgram program, Lowered lowered, CheckedPlace place, List<Input> inputs) {}
