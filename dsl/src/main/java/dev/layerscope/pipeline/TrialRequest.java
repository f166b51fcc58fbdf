package dev.layerscope.pipeline;

import dev.layerscope.graph.Sample;
import java.util.List;

/**
 * How a quantized model is tried, with no lowering.
 *
 * @param taps the ATen nodes whose results are judged beside the outputs
 * @param foldsRelu whether a result that only a ReLU reads is left unrounded
 * @param ranking the roundings whose noise is estimated
 */
public record TrialRequest(
    List<Sample> heldOut, List<String> taps, boolean foldsRelu, Ranking ranking) {
  /** Each takes in the one before it. */
  public enum Ranking {
    NONE,
    ACTIVATIONS,
    ALL
  }
}
