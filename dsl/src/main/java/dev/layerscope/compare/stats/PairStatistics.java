package dev.layerscope.compare.stats;

import dev.layerscope.api.Deviations;
import dev.layerscope.tensor.Tensor;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The three sides against one another, and the sample in which they are furthest apart. */
public final class PairStatistics {
  private final Moments quantized = new Moments();
  private final Moments device = new Moments();
  private final Moments quantizedToDevice = new Moments();
  private Deviations.@Nullable WorstSample worst;

  public void add(Window window, Sides sides) {
    add(quantized, window, sides.reference(), sides.quantized());
    add(device, window, sides.reference(), sides.device());
    add(quantizedToDevice, window, sides.quantized(), sides.device());
  }

  static void add(
      Moments moments, Window window, @Nullable Tensor reference, @Nullable Tensor actual) {
    if (reference != null && actual != null) {
      moments.add(window.of(reference), window.of(actual), window.count());
    }
  }

  /** Records that everything added so far belongs to one sample. */
  public void endSample(long sample) {
    Moments overall = device.isEmpty() ? quantized : device;
    worst = overall.isEmpty() ? null : new Deviations.WorstSample(sample, overall.sqnr());
  }

  public void merge(PairStatistics other) {
    quantized.merge(other.quantized);
    device.merge(other.device);
    quantizedToDevice.merge(other.quantizedToDevice);
    if (worst == null
        || (other.worst != null && Moments.isWorse(other.worst.sqnr(), worst.sqnr()))) {
      worst = other.worst;
    }
  }

  public Deviations deviations() {
    return new Deviations(
        quantized.deviation(),
        device.deviation(),
        quantizedToDevice.deviation(),
        Optional.ofNullable(worst));
  }
}
