package dev.layerscope;

import dev.layerscope.executorch.Binary;
import dev.layerscope.toolchain.Lowered;

/** A .pte, the method to run, and about how many bytes QNN's tensors take in one of its dumps. */
record Executable(Binary binary, String method, long dumpedBytes) {
  static Executable of(Lowered lowered) {
    return new Executable(
        lowered.binary().orElseThrow(),
        lowered.network().graph().method(),
        lowered.network().dumpedBytes());
  }

  /** One of our own that does not dump. */
  static Executable plain(Binary binary) {
    return new Executable(binary, "forward", 0);
  }
}
