package dev.layerscope.api;

import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * What a repair may not spend. Each method gives new limits, as in {@code
 * limits().maxWeightBits(8).noCpu()}.
 *
 * @param keepsBits whether only the fixes that cost nothing on the device are allowed
 * @param weightBits the most bits that weights may be given
 * @param keepsCpu whether no further operator may be on the CPU
 * @param bytes the largest size of the program that ships
 * @param time the minutes that the repair may take
 */
public record RepairLimits(
    boolean keepsBits,
    OptionalInt weightBits,
    boolean keepsCpu,
    OptionalLong bytes,
    OptionalDouble time) {
  public static final RepairLimits NONE =
      new RepairLimits(
          false, OptionalInt.empty(), false, OptionalLong.empty(), OptionalDouble.empty());

  public RepairLimits {
    if (weightBits.orElse(2) < 2) {
      throw new LayerscopeException(
          "No recipe has weights of at most %s bits. Give 2, 4, 8 or 16."
              .formatted(weightBits.getAsInt()));
    }
    if (bytes.orElse(1) < 1) {
      throw new LayerscopeException(
          "No program has at most %s bytes. Give a positive size.".formatted(bytes.getAsLong()));
    }
    if (!(time.orElse(1) > 0)) {
      throw new LayerscopeException(
          "A repair cannot take %s minutes. Give a positive number.".formatted(time.getAsDouble()));
    }
  }

  /** Allows only the fixes that cost nothing on the device: no more bits, and no more CPU. */
  public RepairLimits keepBits() {
    return new RepairLimits(true, weightBits, keepsCpu, bytes, time);
  }

  /** Gives no weights more than these bits. An embedding's table counts as weights. */
  public RepairLimits maxWeightBits(int bits) {
    return new RepairLimits(keepsBits, OptionalInt.of(bits), keepsCpu, bytes, time);
  }

  /** Puts no further operator on the CPU. */
  public RepairLimits noCpu() {
    return new RepairLimits(keepsBits, weightBits, true, bytes, time);
  }

  /** Keeps the program that ships within this size. */
  public RepairLimits maxBytes(long most) {
    return new RepairLimits(keepsBits, weightBits, keepsCpu, OptionalLong.of(most), time);
  }

  /** Ends the search in time for the whole repair to take about this long. */
  public RepairLimits minutes(double most) {
    return new RepairLimits(keepsBits, weightBits, keepsCpu, bytes, OptionalDouble.of(most));
  }

  /** The expression that makes these limits. */
  @Override
  public String toString() {
    return "limits()"
        + (keepsBits ? ".keepBits()" : "")
        + (weightBits.isPresent() ? ".maxWeightBits(" + weightBits.getAsInt() + ")" : "")
        + (keepsCpu ? ".noCpu()" : "")
        + (bytes.isPresent() ? ".maxBytes(" + bytes.getAsLong() + "L)" : "")
        + (time.isPresent() ? ".minutes(" + time.getAsDouble() + ")" : "");
  }
}
