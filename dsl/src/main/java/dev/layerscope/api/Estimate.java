package dev.layerscope.api;

/** A figure that was measured on samples, with the ends of its 95% confidence interval. */
public record Estimate(double value, double low, double high) {}
