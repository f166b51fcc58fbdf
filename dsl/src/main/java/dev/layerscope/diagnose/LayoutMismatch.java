package dev.layerscope.diagnose;

import dev.layerscope.api.DeviceError;
import java.util.Optional;

/** The right values, in the wrong order of axes. */
final class LayoutMismatch extends BackendCause {
  @Override
  public String id() {
    return "layout-mismatch";
  }

  @Override
  Optional<String> explain(Case study, String value, DeviceError error) {
    return Optional.of(error.axes())
        .filter(axes -> !axes.isEmpty())
        .map(
            axes ->
                " The values are right but misplaced: the two match once the axes are permuted by "
                    + axes
                    + ".");
  }
}
