package dev.layerscope.api;

import java.util.List;

/**
 * One output of the model.
 *
 * @param layer the layer that computes it
 * @param deviations with D as the program returned it
 * @param judgedBy the layers that stand in for an output of integers, whose SQNR means little: the
 *     nearest float layers before it. Empty for a float output.
 */
public record Output(String layer, Deviations deviations, List<String> judgedBy) {
  public Output {
    judgedBy = List.copyOf(judgedBy);
  }
}
