package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.DeviceError;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import java.util.Optional;
import java.util.Set;

/** Codes that were written under one scale or zero point and are read under another. */
final class EncodingMismatch extends BackendCause {
  private static final double SAME = 1e-4;

  EncodingMismatch() {
    super("encoding-mismatch");
  }

  @Override
  Optional<String> explain(DiagnosisContext context, String value, DeviceError error) {
    Optional<String> line = error.line().map(EncodingMismatch::describe);
    CompiledEncoding compiled = changed(context, value).orElse(null);
    if (compiled == null) {
      return line.map(
          text ->
              text
                  + " The context binary shows no other encoding for the result, so an operand's changed after partitioning, or the kernel misapplies one.");
    }
    Encoding wanted = context.encoding(value).orElseThrow();
    return Optional.of(
        "%s The edge graph has %s, but the context binary has scale=%s zero=%s: the change came after partitioning, in ExecuTorch's op builder or QNN's compiler."
            .formatted(line.orElse(""), wanted, brief(compiled.scale()), compiled.zeroPoint()));
  }

  private static String describe(DeviceError.Line fit) {
    String gain =
        Math.abs(fit.gain() - 1) < 0.01 ? Numbers.fixed(fit.gain(), 5) : brief(fit.gain());
    return " The device gives %s times the replay, plus %s steps, to within %s steps."
        .formatted(gain, Numbers.fixed(fit.offsetSteps(), 1), Numbers.fixed(fit.rmsSteps(), 1));
  }

  /** A changed encoding also misleads the replay of the layers that read the tensor. */
  @Override
  Set<String> covers(DiagnosisContext context, String value) {
    return changed(context, value).isEmpty()
        ? Set.of(value)
        : context.withReaders(value).collect(toSet());
  }

  /** The compiled encoding of a value, if it is not the graph's. */
  private static Optional<CompiledEncoding> changed(DiagnosisContext context, String value) {
    Encoding wanted = context.encoding(value).orElse(null);
    DiagnosisContext.DeviceRun device = context.device().orElse(null);
    if (wanted == null || device == null) {
      return Optional.empty();
    }
    DumpLayout layout = context.network().layout();
    for (CompiledEncoding compiled : device.encodings().get()) {
      var meaning = layout.meaning(compiled.instruction(), compiled.name()).orElse(null);
      boolean isResult =
          meaning != null
              && meaning.value().equals(value)
              && meaning.role() == DumpLayout.Role.RESULT
              && wanted.equals(meaning.encoding());
      boolean otherScale = Math.abs(compiled.scale() / wanted.scale() - 1) > SAME;
      boolean otherZero = compiled.zeroPoint() != wanted.zeroPoint();
      if (isResult && compiled.scale() > 0 && (otherScale || otherZero)) {
        return Optional.of(compiled);
      }
    }
    return Optional.empty();
  }
}
