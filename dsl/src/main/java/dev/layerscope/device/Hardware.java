package dev.layerscope.device;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Chips;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * What a device says about itself.
 *
 * @param model the maker's name for the device
 * @param chip the device's own name for its chip
 * @param apiLevel that of its Android; empty if it runs embedded Linux
 * @param root whether its shell is root's
 * @param system the build of its system
 */
public record Hardware(
    String serial, String model, String chip, String apiLevel, boolean root, String system) {
  private static final String QUESTIONS =
      """
      exec 2>/dev/null
      echo "sdk=$(getprop ro.build.version.sdk)"
      echo "model=$(getprop ro.product.model)"
      echo "chip=$(getprop ro.soc.model)"
      echo "chip=$(cat /sys/devices/soc0/chip_name)"
      echo "chip=$(cat /sys/devices/soc0/machine)"
      echo "system=$(getprop ro.build.fingerprint)"
      echo "system=$(uname -rv)"
      echo "user=$(id -u)"
      """;

  public static Hardware of(Adb adb) {
    List<String> answers =
        adb.doing("read the properties", () -> adb.ask(QUESTIONS)).lines().toList();
    Function<String, List<String>> all =
        key ->
            answers.stream()
                .filter(line -> line.startsWith(key + "="))
                .map(line -> line.substring(key.length() + 1).strip())
                .filter(value -> !value.isEmpty())
                .toList();
    UnaryOperator<String> first = key -> Iterables.getFirst(all.apply(key), "");
    String chip =
        all.apply("chip").stream()
            .filter(name -> Chips.named(name).isPresent())
            .findFirst()
            .orElse(first.apply("chip"));
    return new Hardware(
        adb.serial(),
        first.apply("model"),
        chip,
        first.apply("sdk"),
        first.apply("user").equals("0"),
        first.apply("system"));
  }

  public boolean android() {
    return !apiLevel.isEmpty();
  }

  /** The chip, if ExecuTorch knows it. */
  public Optional<Soc> soc() {
    return Chips.named(chip);
  }
}
