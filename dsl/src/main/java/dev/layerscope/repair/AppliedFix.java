package dev.layerscope.repair;

/**
 * One fix, and the accuracy on held-out calibration samples without it and with it.
 *
 * @param onDevice whether the accuracies are the device's, and not the host's
 */
public record AppliedFix(String fix, double before, double after, boolean onDevice) {}
