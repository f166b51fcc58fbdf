package dev.layerscope.pipeline;

import dev.layerscope.executorch.Environment;
import java.util.List;
import java.util.Optional;

/**
 * What the place of running asks of a program.
 *
 * @param environment where LPAI's runtime is; on HTP, it only tells whether the mode is direct
 * @param taps if it is not to dump, the nodes of the exported model whose results it also returns
 */
public record BuildMode(Environment environment, Optional<List<String>> taps) {
  /** A program that dumps, for the emulator or the simulator. */
  public static final BuildMode EMULATED = new BuildMode(Environment.X86, Optional.empty());
}
