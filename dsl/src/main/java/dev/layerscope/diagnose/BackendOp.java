package dev.layerscope.diagnose;

import dev.layerscope.api.Finding;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import java.util.List;

/** A layer whose result on the device does not follow from its inputs there. */
final class BackendOp {
  private BackendOp() {}

  static List<Finding> find(Results results) {
    // The limits were measured on HTP's arithmetic alone.
    String doubt =
        results.ranOn() == RanOn.LPAI_SIMULATOR ? "Suspected, since the limits are HTP's. " : "";
    return Ranking.worstFirst(results.layers()).stream()
        .flatMap(layer -> layer.alarm().stream().map(alarm -> finding(layer.info(), doubt, alarm)))
        .toList();
  }

  private static Finding finding(LayerInfo layer, String doubt, String alarm) {
    return new Finding(
        "backend-op",
        layer.name(),
        layer.module(),
        "%sReplayed from the device's own inputs, this %s differs from what the device gave: %s."
            .formatted(doubt, layer.op(), alarm),
        layer.partition().isPresent()
            ? "Try another precision, or leave it on the CPU: recipe.onCpu(\"%s\")."
                .formatted(layer.node())
            : "Try another precision.");
  }
}
