package dev.layerscope.compare.stats;

import dev.layerscope.api.DeviceError;
import java.util.Optional;

/** The straight line that best takes a layer's replay to what the device gave, in steps. */
public final class LineFit {
  // x is the replay and r the device's result minus it.
  private long count;
  private double sumX;
  private double sumR;
  private double sumXx;
  private double sumXr;
  private double sumRr;

  /** Adds the pairs in which the device's result lies strictly between two ends. */
  void add(double[] replays, double[] device, int length, double low, double high) {
    double x1 = 0;
    double r1 = 0;
    double xx = 0;
    double xr = 0;
    double rr = 0;
    int added = 0;
    for (int i = 0; i < length; i++) {
      double x = replays[i];
      if (device[i] > low && device[i] < high && Double.isFinite(x)) {
        double r = device[i] - x;
        added++;
        x1 += x;
        r1 += r;
        xx += x * x;
        xr += x * r;
        rr += r * r;
      }
    }
    count += added;
    sumX += x1;
    sumR += r1;
    sumXx += xx;
    sumXr += xr;
    sumRr += rr;
  }

  void merge(LineFit other) {
    count += other.count;
    sumX += other.sumX;
    sumR += other.sumR;
    sumXx += other.sumXx;
    sumXr += other.sumXr;
    sumRr += other.sumRr;
  }

  /** The line, if it leaves a small part of the error, or no more than {@code healthyRms}. */
  public Optional<DeviceError.Line> explanation(double healthyRms) {
    if (count < 16) {
      return Optional.empty();
    }
    double spread = sumXx - sumX * sumX / count;
    double together = sumXr - sumX * sumR / count;
    double slope = spread > count ? together / spread : 0;
    double left = Math.sqrt(Math.max(0, sumRr - sumR * sumR / count - slope * together) / count);
    double whole = Math.sqrt(sumRr / count);
    double gain = 1 + slope;
    // A gain near 0 is a constant output, which no scale explains.
    // If the values inside the range are right, the error lies outside, and no line explains it.
    boolean fits =
        whole > healthyRms
            && left <= Math.max(0.1 * whole, Math.min(healthyRms, 0.8 * whole))
            && gain > 0.05
            && gain < 20;
    return fits
        ? Optional.of(new DeviceError.Line(gain, (sumR - slope * sumX) / count, left))
        : Optional.empty();
  }
}
