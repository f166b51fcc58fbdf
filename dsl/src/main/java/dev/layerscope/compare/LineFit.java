package dev.layerscope.compare;

import dev.layerscope.api.DeviceError;
import java.util.Optional;

/** The straight line that best takes a layer's replay to what the device gave, in steps. */
final class LineFit {
  // x is the replay and r the device's result minus it.
  private long count;
  private double sumX;
  private double sumR;
  private double sumXx;
  private double sumXr;
  private double sumRr;

  void add(double x, double r) {
    count++;
    sumX += x;
    sumR += r;
    sumXx += x * x;
    sumXr += x * r;
    sumRr += r * r;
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
  Optional<DeviceError.Line> explanation(double healthyRms) {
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
    boolean fits =
        left <= Math.max(0.1 * whole, Math.min(healthyRms, 0.8 * whole))
            && gain > 0.05
            && gain < 20;
    return fits
        ? Optional.of(new DeviceError.Line(gain, (sumR - slope * sumX) / count, left))
        : Optional.empty();
  }
}
