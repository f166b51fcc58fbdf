package dev.layerscope.compare;

import java.util.Arrays;

/** Two running sums for each channel. */
final class ChannelSums {
  private double[] sums = new double[0];

  /** The sums of channel {@code c} stand at {@code 2 * c} and after it. */
  double[] forChannels(int channels) {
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

  double first(int channel) {
    return sums[2 * channel];
  }

  double second(int channel) {
    return sums[2 * channel + 1];
  }
}
