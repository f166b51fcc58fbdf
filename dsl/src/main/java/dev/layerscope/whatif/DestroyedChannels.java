package dev.layerscope.whatif;

import dev.layerscope.api.Layer;
import dev.layerscope.compare.stats.ChannelSums;
import dev.layerscope.compare.stats.ValueStatistics;
import dev.layerscope.compare.stats.Window;
import dev.layerscope.tensor.Tensor;
import java.util.List;

/** Finds, over several samples, the channels of one value that are no more signal than noise. */
final class DestroyedChannels {
  private final int axis;
  private final ValueStatistics statistics = new ValueStatistics();
  private final ChannelSums nonZeroAndAll = new ChannelSums();

  DestroyedChannels(int axis) {
    this.axis = axis;
  }

  void add(Tensor expected, Tensor found) {
    var window = new Window(expected.shape(), axis);
    while (window.advance()) {
      statistics.addChannels(window, expected, found);
      double[] counts = nonZeroAndAll.forChannels(window.channelCount());
      double[] values = window.of(expected);
      int[] channels = window.channels();
      for (int i = 0; i < window.count(); i++) {
        counts[2 * channels[i]] += values[i] == 0 ? 0 : 1;
        counts[2 * channels[i] + 1]++;
      }
    }
  }

  /**
   * Those with mostly zeros, or fewer than {@code least} other values, are left out: they may be
   * small by chance.
   */
  List<Layer.Channel> withAtLeast(int least) {
    return statistics
        .channels(axis)
        .filter(channel -> channel.sqnr() < WhatIfRunner.DESTROYED_DB)
        .filter(channel -> isFilled((int) channel.index(), least))
        .toList();
  }

  private boolean isFilled(int channel, int least) {
    return nonZeroAndAll.first(channel) >= Math.max(least, nonZeroAndAll.second(channel) / 3);
  }
}
