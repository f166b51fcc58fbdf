package dev.layerscope.compare.stats;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.graph.Half;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the device gave minus what it should have given, in steps where it has an encoding. */
public final class Residual {
  private static final int LEAST_IN_A_CHANNEL = 16;
  private static final double UNRELATED_DB = 20;

  private final @Nullable Encoding encoding;
  private final Moments moments = new Moments();
  private long count;
  private double squares;
  private double largest;
  // Over the values that are not clipped: x is the expected value and r the residual, in steps.
  private long inside;
  private double sumX;
  private double sumXx;
  private double sumR;
  private double sumXr;
  private final ChannelSums residualAndCount = new ChannelSums();
  private final LineFit line = new LineFit();
  private List<Integer> axes = List.of();

  @JsonCreator
  Residual(@JsonProperty("encoding") @Nullable Encoding encoding) {
    this.encoding = encoding;
  }

  /** {@code expected} is not rounded; {@code device} holds values, not codes. */
  public static Residual of(
      Tensor expected, Tensor device, @Nullable Encoding encoding, int channelAxis) {
    // Each side's buffer is overwritten, so one tensor on both sides must have two.
    Tensor given = Tensor.wrap(device.bytes(), device.dtype(), device.shape());
    return Window.inParts(
            List.of(given, expected), channelAxis, window -> of(window, expected, given, encoding))
        .stream()
        .reduce(Residual::merge)
        .orElseThrow();
  }

  private static Residual of(
      Window window, Tensor expected, Tensor device, @Nullable Encoding encoding) {
    var residual = new Residual(encoding);
    while (window.advance()) {
      double[] expectations = window.of(expected);
      dropUndefined(expectations, window.of(device), window.count());
      if (encoding != null) {
        residual.addSteps(window, expectations, window.of(device), encoding);
      } else {
        dropExtremes(expectations, window.of(device), window.count());
      }
      residual.moments.add(expectations, window.of(device), window.count());
    }
    return residual;
  }

  /** Where the replay itself gives NaN, from its inputs, no result of the device is wrong. */
  private static void dropUndefined(double[] expected, double[] device, int count) {
    for (int i = 0; i < count; i++) {
      if (Double.isNaN(expected[i])) {
        expected[i] = 0;
        device[i] = 0;
      }
    }
  }

  /**
   * At the ends of fp16's range there is no one right result. A mask or a padding may saturate, a
   * value that is only moved may stay in float32, and nothing under the smallest step can be told.
   */
  private static void dropExtremes(double[] expected, double[] device, int count) {
    for (int i = 0; i < count; i++) {
      boolean mayBeAnyHuge =
          expected[i] <= -Half.LARGEST
              || expected[i] == Half.LARGEST
              || expected[i] >= Half.MEANT_AS_INFINITE;
      if (mayBeAnyHuge && device[i] * Math.signum(expected[i]) >= Half.LARGEST) {
        expected[i] = 0;
        device[i] = 0;
      } else if (Math.abs(expected[i]) < Half.SMALLEST_NORMAL
          && Math.abs(device[i] - expected[i]) <= Half.SMALLEST) {
        device[i] = expected[i];
      }
    }
  }

  /** Leaves both arrays on the encoding's grid, so that equal codes count as no error at all. */
  private void addSteps(Window window, double[] expected, double[] device, Encoding grid) {
    int[] channels = window.channels();
    double[] sums = residualAndCount.forChannels(window.channelCount());
    double low = grid.min() - grid.zeroPoint() + 0.5;
    double high = grid.max() - grid.zeroPoint() - 0.5;
    int length = window.count();
    // Both arrays are put in steps from zero. Separate loops keep the sums of each in registers.
    for (int i = 0; i < length; i++) {
      expected[i] /= grid.scale();
      // Not clamped: a code outside the encoding is an error too. But under a mask of float32's
      // lowest, the last code overflows as it is decoded.
      device[i] =
          Double.isInfinite(device[i]) && (float) grid.value(grid.code(device[i])) == device[i]
              ? grid.code(device[i]) - grid.zeroPoint()
              : Math.rint(device[i] / grid.scale());
    }
    line.add(expected, device, length, low - 0.5, high + 0.5);
    double rr = 0;
    double most = 0;
    double x1 = 0;
    double xx = 0;
    double r1 = 0;
    double xr = 0;
    int unclipped = 0;
    for (int i = 0; i < length; i++) {
      double x = expected[i];
      double wanted = x < low - 0.5 ? low - 0.5 : x > high + 0.5 ? high + 0.5 : Math.rint(x);
      double r = device[i] - wanted;
      rr += r * r;
      most = Math.abs(r) > most ? Math.abs(r) : most;
      if (x > low && x < high) {
        unclipped++;
        x1 += x;
        xx += x * x;
        r1 += r;
        xr += x * r;
        sums[2 * channels[i]] += r;
        sums[2 * channels[i] + 1]++;
      }
      expected[i] = wanted * grid.scale();
      device[i] *= grid.scale();
    }
    squares += rr;
    largest = Math.max(largest, Double.isNaN(rr) ? rr : most);
    inside += unclipped;
    sumX += x1;
    sumXx += xx;
    sumR += r1;
    sumXr += xr;
    count += length;
  }

  /** Adds {@code other} to this one, which it returns. */
  @CanIgnoreReturnValue
  public Residual merge(Residual other) {
    moments.merge(other.moments);
    count += other.count;
    squares += other.squares;
    largest = Math.max(largest, other.largest);
    inside += other.inside;
    sumX += other.sumX;
    sumXx += other.sumXx;
    sumR += other.sumR;
    sumXr += other.sumXr;
    residualAndCount.merge(other.residualAndCount);
    line.merge(other.line);
    axes = axes.isEmpty() ? other.axes : axes;
    return this;
  }

  /** Looks for another order of axes, if the two tensors have nothing else in common. */
  @CanIgnoreReturnValue
  public Residual tryAxes(Tensor expected, Tensor device, List<Integer> layout) {
    axes = sqnr() < UNRELATED_DB ? AxisOrder.find(expected, device, layout) : List.of();
    return this;
  }

  public List<Integer> axes() {
    return axes;
  }

  public LineFit line() {
    return line;
  }

  public boolean isCloserThan(Residual other) {
    return moments.noise() < other.moments.noise();
  }

  public Optional<Encoding> encoding() {
    return Optional.ofNullable(encoding);
  }

  public double sqnr() {
    return moments.sqnr();
  }

  public double rms() {
    return count == 0 ? 0 : Math.sqrt(squares / count);
  }

  public double max() {
    return largest;
  }

  /** How many values the mean, the gain and the deviation rest on. */
  public long unclipped() {
    return inside;
  }

  public double mean() {
    return inside == 0 ? 0 : sumR / inside;
  }

  /** The standard deviation of the expected values. */
  public double deviation() {
    return inside == 0 ? 0 : Math.sqrt(Math.max(0, sumXx - sumX * sumX / inside) / inside);
  }

  /** The slope of the residual against the expected value: 0.02 if the device is 2% too large. */
  public double gain() {
    double spread = deviation() * deviation() * inside;
    return spread < 1e-9 * sumXx || spread == 0 ? 0 : (sumXr - sumX * sumR / inside) / spread;
  }

  /** The largest magnitude of a channel's mean. */
  public double channelMean() {
    return IntStream.range(0, residualAndCount.channels())
        .filter(channel -> residualAndCount.second(channel) >= LEAST_IN_A_CHANNEL)
        .mapToDouble(
            channel -> Math.abs(residualAndCount.first(channel) / residualAndCount.second(channel)))
        .max()
        .orElse(0);
  }
}
