package dev.layerscope.compare.stats;

import java.util.Arrays;

/** Two running sums for each channel. */
public final class ChannelSums {
  private double[] sums = new double[0];

  /** The sums of channel {@code c} stand at {@code 2 * c} and after it. */
  public double[] forChannels(int channels) {
    if (sums.length < 2 * channels) {
      sums = Arrays.copyOf(sums, 2 * channels);
    }
    return sums;
  }

  void merge(ChannelSums other) {
    double[] own = forChannels(other.channels());
    for (int i = 0; i < other.sums.length; i++) {
      own[i] += other.sums[i];
    }
  }

  int channels() {
    return sums.length / 2;
  }

  public double first(int channel) {
    return sums[2 * channel];
  }

  public double second(int channel) {
    return sums[2 * channel + 1];
  }
}
