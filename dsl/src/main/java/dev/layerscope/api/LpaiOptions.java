package dev.layerscope.api;

import static java.util.stream.Collectors.joining;

import java.util.stream.IntStream;

/**
 * How LPAI schedules a program.
 *
 * @param fps how many inferences must finish in a second
 * @param ftrtRatio the clock, in tenths of the base clock
 * @param realTime whether a program that cannot keep that budget is refused
 * @param hardAffinity whether only {@code cores} may be used, and not just preferred
 * @param cores a bit for each core; none stands for any
 */
public record LpaiOptions(
    int fps, int ftrtRatio, boolean realTime, boolean hardAffinity, int cores) {
  /** ExecuTorch's defaults. */
  static final LpaiOptions DEFAULT = new LpaiOptions(1, 10, true, false, 0);

  public LpaiOptions {
    if (fps < 1 || ftrtRatio < 1) {
      throw new LayerscopeException(
          "LPAI cannot have %s fps and an ftrt ratio of %s. Give 1 or more for each."
              .formatted(fps, ftrtRatio));
    }
  }

  /** The calls on a target that give these options. */
  String calls() {
    String selected =
        IntStream.range(0, Integer.SIZE)
            .filter(core -> (cores >> core & 1) == 1)
            .mapToObj(Integer::toString)
            .collect(joining(", "));
    return (fps == DEFAULT.fps ? "" : ".fps(" + fps + ")")
        + (ftrtRatio == DEFAULT.ftrtRatio ? "" : ".ftrtRatio(" + ftrtRatio + ")")
        + (realTime ? "" : ".nonRealTime()")
        + (hardAffinity ? ".hardAffinity()" : "")
        + (cores == 0 ? "" : ".cores(" + selected + ")");
  }
}
