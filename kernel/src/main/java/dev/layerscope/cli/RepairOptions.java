package dev.layerscope.cli;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RepairLimits;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that ask for a repair, and limit it. */
final class RepairOptions {
  @Option(
      names = "--repair",
      description = "Search for a recipe that meets the goal, and confirm it.")
  boolean repair;

  @Option(names = "--keep-bits", description = "Repair only with what costs nothing on the device.")
  boolean keepBits;

  @Option(
      names = "--max-weight-bits",
      paramLabel = "N",
      description = "Let a repair give no weights more than N bits.")
  @Nullable Integer maxWeightBits;

  @Option(names = "--no-cpu", description = "Let a repair put no further operator on the CPU.")
  boolean noCpu;

  @Option(
      names = "--max-bytes",
      paramLabel = "N",
      description = "Keep the repaired program within N bytes.")
  @Nullable Long maxBytes;

  @Option(
      names = "--minutes",
      paramLabel = "N",
      description = "End a repair after about N minutes, with the best recipe so far.")
  @Nullable Double minutes;

  /** The limits of the repair, if one is asked for. */
  Optional<RepairLimits> checked() {
    RepairLimits limits = RepairLimits.NONE;
    limits = keepBits ? limits.keepBits() : limits;
    limits = maxWeightBits == null ? limits : limits.maxWeightBits(maxWeightBits);
    limits = noCpu ? limits.noCpu() : limits;
    limits = maxBytes == null ? limits : limits.maxBytes(maxBytes);
    limits = minutes == null ? limits : limits.minutes(minutes);
    if (!repair && !limits.equals(RepairLimits.NONE)) {
      throw new LayerscopeException(
          "--keep-bits, --max-weight-bits, --no-cpu, --max-bytes and --minutes limit a repair, and none was asked for. Add --repair.");
    }
    return repair ? Optional.of(limits) : Optional.empty();
  }
}
