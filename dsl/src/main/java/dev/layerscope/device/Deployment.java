package dev.layerscope.device;

import com.google.common.collect.Lists;
import dev.layerscope.api.Device;
import dev.layerscope.io.Digest;
import dev.layerscope.text.Numbers;
import java.util.List;

/** A device that has passed its checks, with what is to be pushed to it. */
public record Deployment(
    Adb adb,
    Hardware hardware,
    Workspace workspace,
    Payload payload,
    List<Workspace.Item> files,
    Device.Options options) {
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

  String diskFullMessage(long free, long needed) {
    return "its disk is full: %s has %s free, and the run needs %s. Free some space, or choose another folder with under(...)"
        .formatted(workspace.folder(), Numbers.megabytes(free), Numbers.megabytes(needed));
  }
}
