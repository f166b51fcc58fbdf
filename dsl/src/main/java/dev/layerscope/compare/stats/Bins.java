package dev.layerscope.compare.stats;

import com.google.common.base.Preconditions;
import java.util.DoubleSummaryStatistics;

/** {@code count} intervals of one width, from {@code low} on. */
public record Bins(double low, double width, int count) {
  private static final int MOST = 64;

  public Bins {
    Preconditions.checkArgument(count > 0 && count <= 2 * MOST, "there are %s bins", count);
  }

  /**
   * Bins that cover a range. If the values are multiples of {@code step}, each bin spans the same
   * number of steps, so that the counts do not alternate. A step of 0 stands for none.
   */
  static Bins over(DoubleSummaryStatistics range, double step) {
    double low = range.getCount() == 0 ? 0 : range.getMin();
    double even = range.getCount() == 0 ? 0 : range.getMax() / MOST - low / MOST;
    if (step == 0) {
      double lone = Math.max(Math.abs(low) / MOST, 1e-6);
      return even > 0 ? new Bins(low, even, MOST) : new Bins(low - lone / 2, lone, 1);
    }
    double width = Math.max(1, Math.ceil(even / step)) * step;
    double start = (Math.rint(low / step) - 0.5) * step;
    return new Bins(
        start, width, Math.clamp((long) ((low + MOST * even - start) / width) + 1, 1, MOST + 2));
  }

  int of(double value) {
    return Math.clamp((long) ((value - low) / width), 0, count - 1);
  }

  public double edge(int bin) {
    return low + bin * width;
  }

  public double centre(int bin) {
    return low + (bin + 0.5) * width;
  }
}
