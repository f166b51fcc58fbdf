package dev.layerscope.api;

/**
 * How far one tensor is from a reference, over all values of all samples.
 *
 * @param sqnr the ratio of the reference's power to the difference's, in dB; infinite if equal
 * @param cosine the cosine of the angle between the two
 * @param mse the mean squared difference
 * @param l1 the sum of the absolute differences
 * @param maxError the largest absolute difference
 */
public record Deviation(double sqnr, double cosine, double mse, double l1, double maxError) {}
