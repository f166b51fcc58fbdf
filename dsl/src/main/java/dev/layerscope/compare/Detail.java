package dev.layerscope.compare;

import java.util.List;

/**
 * What the views need of a layer beside its row.
 *
 * @param inputs the positions of the layers that it reads
 * @param samples the SQNR of D, or else of Q, in each sample
 * @param channels the same in each channel that is not silent, over all samples
 */
public record Detail(List<Integer> inputs, Strip samples, Strip channels) {
  public static final Detail NONE = new Detail(List.of(), Strip.EMPTY, Strip.EMPTY);

  public Detail {
    inputs = List.copyOf(inputs);
  }
}
