package dev.layerscope.diagnose;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.graph.Ops;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A layer that the device computes wrongly, in no way that another cause knows. */
final class BackendOp extends BackendCause {
  @Override
  public String id() {
    return "backend-op";
  }

  @Override
  Optional<String> explain(Case study, String value, DeviceError error) {
    if (study.holdsCodesForTrue(value)) {
      return Optional.of(
          " Its bytes hold a code in place of 1 for True, which a cast back to numbers keeps.");
    }
    Layer layer = study.layer(value);
    boolean stuck =
        layer.codesUsed().orElse(0) == 1 && study.range(value).low() < study.range(value).high();
    return Optional.of(stuck ? " Every value that it gives is the same code." : "");
  }

  /**
   * A boolean that holds codes looks right in the dump, so the alarms are at the layers that read
   * it.
   */
  @Override
  Set<String> covers(Case study, String value) {
    return !study.holdsCodesForTrue(value)
        ? Set.of(value)
        : study.downstream(value, node -> Ops.moves(node) || node.op().startsWith("_to_")).stream()
            .flatMap(carrier -> Stream.concat(Stream.of(carrier), study.readers(carrier)))
            .collect(toSet());
  }
}
