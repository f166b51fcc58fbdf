package dev.layerscope.worker;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableSortedMap;
import java.util.Optional;

/**
 * The releases of ExecuTorch that Layerscope is tested with, each with the QAIRT SDK that set-up
 * installs for it. A release starts HTP with only some builds of the SDK, and newer is not safer.
 */
public final class Releases {
  static final String DEFAULT = "1.5.1";
  static final String NEWER = "1.6.0";

  private static final ImmutableSortedMap<String, String> SDKS =
      ImmutableSortedMap.of(DEFAULT, "2.49", NEWER, "2.51");

  private Releases() {}

  /** The release in a package's version, such as 1.6.0 in {@code 1.6.0+cu132}. */
  public static String of(String version) {
    return version.replaceFirst("^(\\d+\\.\\d+\\.\\d+).*", "$1");
  }

  /** The version of the SDK that is tested with this version of ExecuTorch. */
  public static Optional<String> sdkFor(String executorch) {
    return Optional.ofNullable(SDKS.get(of(executorch)));
  }

  /** Whether the two are tested together. The SDK's version may be as {@code v2.49.40.2608}. */
  public static boolean areTested(String executorch, String sdk) {
    return sdkFor(executorch)
        .filter(tested -> (sdk + ".").matches("v?" + tested + "\\..*"))
        .isPresent();
  }

  /** A sentence that names the tested pairs. */
  public static String tested() {
    return SDKS.entrySet().stream()
        .map(pair -> "ExecuTorch %s with QAIRT %s".formatted(pair.getKey(), pair.getValue()))
        .collect(joining(", and ", "These pairs work: ", "."));
  }
}
