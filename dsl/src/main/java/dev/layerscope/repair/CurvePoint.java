package dev.layerscope.repair;

/**
 * A point of the curve of accuracy against cost.
 *
 * @param promotions how many modules have more bits or are on the CPU
 * @param cost the bytes of weights and activations, over those of the recipe that was run
 * @param accuracy the SQNR or the task metric, on held-out calibration samples on the host
 * @param chosen whether the repaired recipe is this one
 */
public record CurvePoint(int promotions, double cost, double accuracy, boolean chosen) {}
