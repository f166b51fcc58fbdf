package dev.layerscope.setup;

import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Engine;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/**
 * What device-setup is to build, and from what.
 *
 * @param folders the user's SDKs and toolchains; those that are not named are absent
 * @param source ExecuTorch's git repository
 * @param embeddedLinux whether the device runs embedded Linux, and not Android
 * @param lpai whether to sign LPAI's library for the usual runner
 * @param direct the engine to build direct mode for, if any
 * @param soc the device's chip, which only direct mode needs
 */
public record SetupRequest(
    Map<Folder, Path> folders,
    String source,
    boolean embeddedLinux,
    boolean lpai,
    Optional<Engine> direct,
    Optional<Soc> soc) {
  /** A folder that ExecuTorch's scripts read from the variable of this name. */
  public enum Folder {
    QNN_SDK_ROOT("QAIRT SDK", "--sdk"),
    ANDROID_NDK_ROOT("Android NDK", "--ndk"),
    HEXAGON_SDK_ROOT("Hexagon SDK", "--hexagon-sdk"),
    HEXAGON_TOOLS_ROOT("Hexagon tools", "--hexagon-tools"),
    TOOLCHAIN_ROOT_HOST("cross-compiler", "--host-sysroot"),
    TOOLCHAIN_ROOT_TARGET("device's sysroot", "--target-sysroot");

    final String title;
    final String option;

    Folder(String title, String option) {
      this.title = title;
      this.option = option;
    }
  }

  boolean needs(Folder folder) {
    return switch (folder) {
      case QNN_SDK_ROOT -> true;
      case ANDROID_NDK_ROOT -> !embeddedLinux;
      case HEXAGON_SDK_ROOT -> lpai || direct.isPresent();
      case HEXAGON_TOOLS_ROOT -> direct.isPresent();
      case TOOLCHAIN_ROOT_HOST, TOOLCHAIN_ROOT_TARGET -> embeddedLinux;
    };
  }

  boolean isDirectOnLpai() {
    return direct.equals(Optional.of(Engine.LPAI));
  }

  /** Whether any library is signed, which writes into the SDK. */
  boolean signs() {
    return lpai || isDirectOnLpai();
  }

  /** A folder, or the name of its variable in a plan that cannot run yet. */
  Path path(Folder folder) {
    return folders.getOrDefault(folder, Path.of("$" + folder));
  }
}
