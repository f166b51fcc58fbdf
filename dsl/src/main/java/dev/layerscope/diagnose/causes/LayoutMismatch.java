package dev.layerscope.diagnose.causes;

import dev.layerscope.api.DeviceError;
import java.util.Optional;

/** The right values, in the wrong order of axes. */
final class LayoutMismatch extends BackendCause {

  LayoutMismatch() {
    super("layout-mismatch");
  }

  @Override
  Optional<String> explain(DiagnosisContext context, String value, DeviceError error) {
    String text =
        " The values are right but misplaced: the two match once the axes are permuted by ";
    return error.axes().isEmpty() ? Optional.empty() : Optional.of(text + error.axes() + ".");
  }
}
