package dev.layerscope.diagnose;

import dev.layerscope.api.Finding;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import java.util.List;

/** A layer whose result on the device does not follow from its inputs there. */
final class BackendOp {
  private BackendOp() {}

  static List<Finding> find(Results results) {
    return Ranking.worstFirst(results.layers()).stream()
        .flatMap(
            layer -> layer.alarm().stream().map(alarm -> finding(results.ranOn(), layer, alarm)))
        .toList();
  }

  private static Finding finding(RanOn ranOn, Layer layer, String alarm) {
    LayerInfo info = layer.info();
    // The limits were measured on HTP's arithmetic alone.
    String doubt = ranOn == RanOn.LPAI_SIMULATOR ? "Suspected, since the limits are HTP's. " : "";
    boolean handover =
        layer.deviceError().orElseThrow().inCopy()
            || info.op().contains("quantize")
            || info.where().equals("input");
    String what =
        handover
            ? "This tensor changes as it is handed on"
            : "Replayed from the device's own inputs, this "
                + info.op()
                + " differs from what the device gave";
    // LPAI cannot leave an operator with weights on the CPU.
    boolean movable =
        !handover
            && info.partition().isPresent()
            && (ranOn == RanOn.HTP_EMULATOR || layer.recipeError().weights().isEmpty());
    return new Finding(
        "backend-op",
        info.name(),
        info.module(),
        doubt + what + ": " + alarm + ".",
        movable
            ? "Try another precision, or leave it on the CPU: recipe.onCpu(\"%s\")."
                .formatted(info.node())
            : "Try another precision.");
  }
}
