package dev.layerscope.diagnose;

import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import java.util.Optional;

/** A layer that the device computes wrongly, in no way that another cause knows. */
final class BackendOp extends BackendCause {
  @Override
  public String id() {
    return "backend-op";
  }

  @Override
  Optional<String> explain(Case study, String value, DeviceError error) {
    Layer layer = study.layer(value);
    boolean stuck =
        layer.codesUsed().orElse(0) == 1 && study.range(value).low() < study.range(value).high();
    return Optional.of(stuck ? " Every value that it gives is the same code." : "");
  }
}
