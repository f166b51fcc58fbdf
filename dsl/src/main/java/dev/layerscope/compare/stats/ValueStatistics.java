package dev.layerscope.compare.stats;

import com.google.common.primitives.Longs;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Side;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What whole-tensor scores hide: a ruined channel, codes left unused, NaNs and infinities. */
public final class ValueStatistics {
  private static final int MOST_COUNTED_BITS = 16;

  private final ChannelSums signalAndNoise = new ChannelSums();
  // A bit for each code.
  private long[] codes = new long[0];
  private final Map<Side, Layer.NonFinite> nonFinite = new EnumMap<>(Side.class);

  public void addChannels(Window window, Tensor reference, Tensor actual) {
    double[] references = window.of(reference);
    double[] actuals = window.of(actual);
    int[] channels = window.channels();
    double[] sums = signalAndNoise.forChannels(window.channelCount());
    int length = window.count();
    // A channel's run is summed in registers: in the array, each value would wait for the last.
    for (int i = 0; i < length; ) {
      int channel = channels[i];
      double signal = sums[2 * channel];
      double noise = sums[2 * channel + 1];
      for (; i < length && channels[i] == channel; i++) {
        double a = references[i];
        if (a != actuals[i] || Double.isFinite(a)) {
          signal += a * a;
          noise += (a - actuals[i]) * (a - actuals[i]);
        }
      }
      sums[2 * channel] = signal;
      sums[2 * channel + 1] = noise;
    }
  }

  public void addCodes(Window window, Tensor tensor, Encoding encoding) {
    if (encoding.bits() > MOST_COUNTED_BITS) {
      return;
    }
    double[] values = window.of(tensor);
    int top = (int) (encoding.max() - encoding.min());
    codes = Longs.ensureCapacity(codes, top / Long.SIZE + 1, 0);
    for (int i = 0; i < window.count(); i++) {
      if (!Double.isNaN(values[i])) {
        int code = (int) (encoding.code(values[i]) - encoding.min());
        // Nearly always set already, and then no value waits for the store of the one before it.
        if ((codes[code >>> 6] & (1L << code)) == 0) {
          codes[code >>> 6] |= 1L << code;
        }
      }
    }
  }

  public void addNonFinite(Window window, Side side, @Nullable Tensor tensor) {
    if (tensor == null) {
      return;
    }
    double[] values = window.of(tensor);
    long nan = 0;
    long infinite = 0;
    for (int i = 0; i < window.count(); i++) {
      if (Double.isNaN(values[i])) {
        nan++;
      } else if (Double.isInfinite(values[i])) {
        infinite++;
      }
    }
    count(side, new Layer.NonFinite(nan, infinite));
  }

  private void count(Side side, Layer.NonFinite more) {
    nonFinite.merge(
        side, more, (a, b) -> new Layer.NonFinite(a.nan() + b.nan(), a.infinite() + b.infinite()));
  }

  public void merge(ValueStatistics other) {
    signalAndNoise.merge(other.signalAndNoise);
    codes = Longs.ensureCapacity(codes, other.codes.length, 0);
    for (int i = 0; i < other.codes.length; i++) {
      codes[i] |= other.codes[i];
    }
    other.nonFinite.forEach(this::count);
  }

  /** Channels that are silent in the reference, as many are after a ReLU, have no SQNR. */
  public Stream<Layer.Channel> channels(int axis) {
    return IntStream.range(0, axis < 0 ? 0 : signalAndNoise.channels())
        .filter(channel -> signalAndNoise.first(channel) != 0)
        .mapToObj(channel -> new Layer.Channel(axis, channel, sqnr(channel)));
  }

  private double sqnr(int channel) {
    return Moments.decibels(signalAndNoise.first(channel), signalAndNoise.second(channel));
  }

  public Optional<Layer.Channel> worstChannel(int axis) {
    return channels(axis)
        .reduce((worst, next) -> Moments.isWorse(next.sqnr(), worst.sqnr()) ? next : worst);
  }

  public OptionalInt codesUsed() {
    int used = LongStream.of(codes).mapToInt(Long::bitCount).sum();
    return used == 0 ? OptionalInt.empty() : OptionalInt.of(used);
  }

  public Map<Side, Layer.NonFinite> nonFinite() {
    return nonFinite;
  }
}
