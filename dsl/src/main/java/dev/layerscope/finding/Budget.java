package dev.layerscope.finding;

import java.util.List;

/**
 * The noise of the worst output, split by cause and by module. In each split, the shares and the
 * remainder sum to 1. docs/budget.md gives the method.
 *
 * @param layer the output, or the float layer that an output of integers is judged by
 * @param sqnr its SQNR over all samples, in dB
 * @param causes the largest first
 * @param modules the largest first
 * @param remainder the share that no what-if reproduces
 */
public record Budget(
    String layer, double sqnr, List<Share> causes, List<Share> modules, double remainder) {
  /** The name, among the causes and the modules, of the device's errors that are within limits. */
  public static final String DEVICE_ROUNDING = "device-rounding";

  /** A cause's id or a module's path, and its part of the noise, from 0 to 1. */
  public record Share(String name, double share) {}

  public Budget {
    causes = List.copyOf(causes);
    modules = List.copyOf(modules);
  }

  public double shareOf(String cause) {
    return causes.stream().filter(one -> one.name().equals(cause)).mapToDouble(Share::share).sum();
  }
}
