package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.graph.OpKind;
import java.util.Optional;
import java.util.Set;

/** A layer that the device computes wrongly, in no way that another cause knows. */
final class BackendOp extends BackendCause {

  BackendOp() {
    super("backend-op");
  }

  @Override
  Optional<String> explain(DiagnosisContext context, String value, DeviceError error) {
    if (context.holdsCodesForTrue(value)) {
      return Optional.of(
          " Its bytes hold a code in place of 1 for True, which a cast back to numbers keeps.");
    }
    Layer layer = context.layer(value);
    boolean stuck =
        layer.codesUsed().orElse(0) == 1
            && context.range(value).low() < context.range(value).high();
    return Optional.of(stuck ? " Every value that it gives is the same code." : "");
  }

  /** A boolean that holds codes looks right in the dump, so the alarms are at its readers. */
  @Override
  Set<String> covers(DiagnosisContext context, String value) {
    return !context.holdsCodesForTrue(value)
        ? Set.of(value)
        : context.downstream(value, node -> node.moves() || node.is(OpKind.CAST)).stream()
            .flatMap(context::withReaders)
            .collect(toSet());
  }
}
