package dev.layerscope.compare;

import dev.layerscope.compare.stats.SqnrSeries;
import java.util.List;

/**
 * What the views need of a layer beside its row.
 *
 * @param inputs the positions of the layers that it reads
 * @param samples the SQNR of D, or else of Q, in each sample
 * @param channels that SQNR in each channel that is not silent, over all samples
 */
public record LayerDetail(List<Integer> inputs, SqnrSeries samples, SqnrSeries channels) {
  public static final LayerDetail NONE =
      new LayerDetail(List.of(), SqnrSeries.EMPTY, SqnrSeries.EMPTY);

  public LayerDetail {
    inputs = List.copyOf(inputs);
  }
}
