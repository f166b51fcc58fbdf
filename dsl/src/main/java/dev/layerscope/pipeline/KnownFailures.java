package dev.layerscope.pipeline;

import dev.layerscope.api.LayerscopeException;
import java.util.List;

/** Advice for the failures of ExecuTorch and QNN whose own messages give none. */
final class KnownFailures {
  private record Known(String sign, String advice) {}

  private static final List<Known> KNOWN =
      List.of(
          new Known(
              "No graph inputs present",
              "A partition computes from constants alone, as a mask made inside the model does. Add foldConstants() to the recipe."),
          new Known(
              "unexpected keyword argument 'ch_axis'",
              "ExecuTorch trains 4-bit weights only with a scale for each channel or block. Add perChannelLinear()."),
          new Known(
              "does not support per-channel quant tensor",
              "QNN refuses these per-channel weights. An embedding can have them only with 16-bit activations that are not symmetric."),
          new Known(
              "expected equal to -32768",
              "QNN wants the second operand of a 16-bit matmul symmetric, but it shares its encoding with another use. Try another precision for that matmul."),
          new Known(
              "was not decomposed or delegated",
              "ExecuTorch has no CPU form of that operator here. If the recipe names it in onCpu or opsOnCpu, take it out; or else write it with simpler operators."),
          new Known(
              "torchao::dequantize_affine'}",
              "ExecuTorch has no CPU kernel for weights in blocks. Take that layer out of onCpu, or give it a precision without blocks."),
          new Known(
              "backend for kGpuBackend",
              "This SDK's x86 library cannot compile for the GPU, and the bundled one never can. Set QNN_SDK_ROOT to a QAIRT SDK that does."),
          new Known(
              "Dynamic Tensor is not supported",
              "QNN's compiler takes few operators with dynamic shapes. Export without dynamic(...), and pad the samples."),
          new Known(
              "egister op package",
              "QNN could not load the op package. Build it with the SDK of QNN_SDK_ROOT; the bundled libraries have no headers for that."),
          new Known(
              "Failed to initialize QNN backend",
              "QNN's libraries did not load, or this SDK does not work with this ExecuTorch. Check QNN_SDK_ROOT."),
          new Known(
              "no properties registered for q::GenPad",
              "QNN's compiler does this with some linears that have blocks, and not with convolutions. Lower it with(Lowering.linearAsConv())."),
          new Known(
              "Failed to generate Qnn context binary",
              "QNN's compiler refused the graph. Leave the operator that it names on the CPU, or try another recipe."),
          new Known(
              "found to also contain a buffer mutation",
              "QNN cannot hold a buffer whose new value the model also returns. Add stateOnCpu() to the recipe."),
          new Known(
              "is not in the correct order or is not found in the exported program's user_output",
              "ExecuTorch loses track of a buffer that gets an input or another buffer unchanged. Keep the past in one buffer: join it with the new value, and write a slice of that back."),
          new Known(
              "(raised by ",
              "This failed inside ExecuTorch or PyTorch, which may not support an operator of the model. Try another recipe or target."));

  private KnownFailures() {}

  static LayerscopeException addTo(LayerscopeException failure) {
    String advice = on(String.valueOf(failure.getMessage()));
    return advice.isEmpty()
        ? failure
        : new LayerscopeException(failure.getMessage() + "\n" + advice, failure);
  }

  /** For a failure of the user's own code, to which none of the other advice applies. */
  static LayerscopeException addToExport(LayerscopeException failure) {
    return String.valueOf(failure.getMessage()).contains("ModuleNotFoundError")
        ? new LayerscopeException(
            failure.getMessage()
                + "\nIf that is a package, add it with ./layerscope pip install NAME.",
            failure)
        : failure;
  }

  /** What helps against an error, or an empty string. */
  static String on(String error) {
    return KNOWN.stream()
        .filter(known -> error.contains(known.sign()))
        .findFirst()
        .map(Known::advice)
        .orElse("");
  }
}
