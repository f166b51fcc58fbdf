package dev.layerscope.device;

import com.google.common.collect.Lists;
import dev.layerscope.api.Device;
import dev.layerscope.io.Digest;
import dev.layerscope.text.Numbers;
import java.util.List;

/** A device that has passed its checks, with what is to be pushed to it. */
public final class Deployment {
  private final Adb adb;
  private final Hardware hardware;
  private final Workspace workspace;
  private final Payload payload;
  private final List<Workspace.Item> files;
  private final Device.Options options;

  Deployment(
      Adb adb,
      Hardware hardware,
      Workspace workspace,
      Payload payload,
      List<Workspace.Item> files,
      Device.Options options) {
    this.adb = adb;
    this.hardware = hardware;
    this.workspace = workspace;
    this.payload = payload;
    this.files = files;
    this.options = options;
  }

  public Hardware hardware() {
    return hardware;
  }

  /**
   * The digest of what decides a device's arithmetic: the device, its system and the pushed files.
   */
  public String identity() {
    return Digest.of(
        hardware.serial(),
        hardware.chip(),
        hardware.system(),
        Lists.transform(files, Workspace.Item::sha256));
  }

  /** The digest of all that decides a run's results, but for the program and the sample. */
  public String key() {
    return Digest.of(identity(), options.flags());
  }

  public boolean isDirect() {
    return payload.direct().isPresent();
  }

  Adb adb() {
    return adb;
  }

  Workspace workspace() {
    return workspace;
  }

  Payload payload() {
    return payload;
  }

  List<Workspace.Item> files() {
    return files;
  }

  Device.Options options() {
    return options;
  }

  String full(long free, long needed) {
    return "its disk is full: %s has %s free, and the run needs %s. Free some space, or choose another folder with under(...)"
        .formatted(workspace.folder(), Numbers.megabytes(free), Numbers.megabytes(needed));
  }
}
