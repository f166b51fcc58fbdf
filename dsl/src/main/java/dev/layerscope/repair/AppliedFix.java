package dev.layerscope.repair;

/**
 * One fix, and the accuracy on calibration samples just before it and with it.
 *
 * @param onDevice whether the accuracies are the device's, and not a what-if's on the host
 */
public record AppliedFix(String fix, double before, double after, boolean onDevice) {}
