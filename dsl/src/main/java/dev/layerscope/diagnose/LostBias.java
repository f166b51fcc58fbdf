package dev.layerscope.diagnose;

import dev.layerscope.api.DeviceError;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import java.util.Optional;

/** A convolution or a linear that the device computes without its bias. */
final class LostBias extends BackendCause {
  @Override
  public String id() {
    return "lost-bias";
  }

  @Override
  Optional<String> explain(Case study, String value, DeviceError error) {
    return Optional.of(" Replayed without its bias, it matches.")
        .filter(_ -> study.lostItsBias(value));
  }

  @Override
  Optional<String> workaround(Case study, String value) {
    Node node = study.graph().producer(value);
    boolean known = Ops.isLinear(node) && study.network().readsBlocks(node);
    return Optional.of(
            "QNN does this to a linear with blocks in some compilations, and not to a convolution: lower it with(Lowering.linearAsConv()).")
        .filter(_ -> known);
  }
}
