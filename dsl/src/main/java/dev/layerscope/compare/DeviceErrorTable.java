package dev.layerscope.compare;

import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The own error of healthy operators on one device, which widens the emulator's limits for it.
 *
 * @param format the version of the file format, which is 1
 * @param operators the largest errors, by operator and precision, such as {@code add 8}
 */
public record DeviceErrorTable(int format, SortedMap<String, Usual> operators) {
  public static final DeviceErrorTable NONE = new DeviceErrorTable(1, Collections.emptySortedMap());
  // A device may be this many times as far off as it was measured to be.
  private static final double MARGIN = 2;
  // An operator that is further off than this is broken, whatever the device.
  private static final double MOST_NARROW_STEPS = 3;
  private static final double MOST_WIDE_STEPS = 192;
  private static final double LEAST_DB = 35;

  /** The RMS and the largest error in steps, and for floats the SQNR in dB. */
  public record Usual(double rms, double max, double sqnr) {
    private static Usual of(DeviceError error) {
      DeviceError.Steps steps = error.steps().orElse(null);
      return steps == null
          ? new Usual(0, 0, error.sqnr())
          : new Usual(steps.rms(), steps.max(), Double.POSITIVE_INFINITY);
    }

    private Usual worse(Usual other) {
      return new Usual(
          Math.max(rms, other.rms), Math.max(max, other.max), Math.min(sqnr, other.sqnr));
    }
  }

  /** Builds the table from the layers that ran on the NPU. */
  public static DeviceErrorTable of(List<Layer> layers) {
    var operators = new TreeMap<String, Usual>();
    for (Layer layer : layers) {
      DeviceError error = layer.deviceError().orElse(null);
      if (error != null && layer.info().partition().isPresent() && !error.inCopy()) {
        operators.merge(key(layer.info()), Usual.of(error), Usual::worse);
      }
    }
    return new DeviceErrorTable(1, operators);
  }

  public boolean has(LayerInfo layer) {
    return operators.containsKey(key(layer));
  }

  /** An operator that was not measured keeps the emulator's limits. */
  Allowance widen(Allowance allowance, LayerInfo layer) {
    Usual usual = operators.get(key(layer));
    if (usual == null) {
      return allowance;
    }
    boolean narrow = layer.encoding().filter(encoding -> encoding.bits() <= 8).isPresent();
    double measured =
        Math.max(usual.rms() / Limits.RMS_PER_STEP, usual.max() / Limits.MAX_PER_STEP);
    double steps = Math.min(narrow ? MOST_NARROW_STEPS : MOST_WIDE_STEPS, MARGIN * measured);
    double decibels =
        Math.clamp(usual.sqnr() - 20 * Math.log10(MARGIN), LEAST_DB, allowance.leastDb());
    return Double.isNaN(steps + decibels)
        ? allowance
        : new Allowance(Math.max(steps, allowance.steps()), allowance.inexactWeights(), decibels);
  }

  private static String key(LayerInfo layer) {
    Optional<String> bits = layer.encoding().map(encoding -> Integer.toString(encoding.bits()));
    return layer.op() + " " + bits.orElse("float");
  }
}
