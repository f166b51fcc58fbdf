package dev.layerscope.worker;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Target;
import dev.layerscope.io.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Qualcomm's libraries: the HTP ones that set-up installs, or the user's QAIRT SDK. */
public record Sdk(Path root, boolean bundled) {
  private static final List<String> HTP = List.of("libQnnHtp.so", "libQnnSystem.so");
  private static final List<String> LPAI =
      List.of("libQnnLpai.so", "libQnnLpaiPrepare_v6.so", "libQnnLpaiSim_v6.so");
  private static final Pattern VERSION =
      Pattern.compile("(\\d{1,4})\\.(\\d{1,4})(?:\\.(\\d{1,4}))?");
  private static final String FIRST_WITH_LPAI = "2.39";

  public Path libraries() {
    return root.resolve("lib/x86_64-linux-clang");
  }

  /** Whether {@code target} is compiled by LPAI's own libraries. */
  public static boolean needsLpai(Target target) {
    return target.backend() == Backend.LPAI && !target.isRehearsal();
  }

  /** Checks what the files alone can tell, which takes no time. */
  public void check(Target target) {
    if (needsLpai(target)) {
      if (bundled) {
        throw noLpai(target, "QNN_SDK_ROOT is not set, and the bundled libraries are for HTP only");
      }
      statedVersion().ifPresent(version -> checkVersion(target, version));
      List<String> missing = missing(Stream.concat(HTP.stream(), LPAI.stream()));
      if (!missing.isEmpty()) {
        throw noLpai(target, libraries() + " has no " + String.join(", ", missing));
      }
    }
    checkHtp();
  }

  void checkHtp() {
    List<String> missing = missing(HTP.stream());
    if (!missing.isEmpty()) {
      String advice =
          bundled
              ? "Delete that environment, and ./layerscope builds it again."
              : "Point QNN_SDK_ROOT at a QAIRT SDK, or unset it to use the bundled emulator. The same goes for withSdk. If device-setup remembers this SDK, run that again, or with --forget.";
      throw new LayerscopeException(
          "%s has no %s. %s".formatted(libraries(), String.join(", ", missing), advice));
    }
  }

  /** Requires a version, such as {@code 2.39.0} or {@code v2.39.0.250926}, that has LPAI. */
  public void checkVersion(Target target, String version) {
    if (compareVersions(version, FIRST_WITH_LPAI) < 0) {
      throw noLpai(target, "the SDK at " + root + " is version " + version);
    }
  }

  /** Orders versions by their first three numbers. One that has none is the oldest. */
  public static int compareVersions(String one, String other) {
    return Arrays.compare(numbers(one), numbers(other));
  }

  private static int[] numbers(String version) {
    Matcher matcher = VERSION.matcher(version);
    return matcher.find()
        ? IntStream.rangeClosed(1, 3)
            .map(group -> Integer.parseInt(Objects.toString(matcher.group(group), "0")))
            .toArray()
        : new int[0];
  }

  private Optional<String> statedVersion() {
    Path file = root.resolve("sdk.yaml");
    if (!Files.isRegularFile(file)) {
      return Optional.empty();
    }

    Matcher matcher =
        Pattern.compile("(?m)^version:\\s*[\"']?(\\d+\\.[\\d.]+)").matcher(Io.readText(file));
    return matcher.find() ? Optional.of(matcher.group(1)) : Optional.empty();
  }

  private List<String> missing(Stream<String> wanted) {
    return wanted.filter(name -> !Files.isRegularFile(libraries().resolve(name))).toList();
  }

  private static LayerscopeException noLpai(Target target, String found) {
    return new LayerscopeException(
        """
        %s needs Qualcomm's QAIRT SDK, 2.39 or later, but %s. There are two ways on:
          - download the SDK from Qualcomm and set QNN_SDK_ROOT to its folder, or
          - use %s (--target lpai-rehearsal), which has LPAI's quantizer, passes and CPU boundary \
        but HTP's arithmetic."""
            .formatted(target, found, target.rehearsal()));
  }
}
