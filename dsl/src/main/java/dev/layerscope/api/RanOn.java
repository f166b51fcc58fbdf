package dev.layerscope.api;

/** Where the numbers of a report come from. */
public enum RanOn {
  HOST("host", "the host alone"),
  HTP_EMULATOR("htp-emulator", "Qualcomm's HTP emulator"),
  LPAI_SIMULATOR("lpai-simulator", "Qualcomm's LPAI simulator"),
  LPAI_REHEARSAL("lpai-rehearsal", "an LPAI rehearsal (HTP's arithmetic)"),
  HTP_DEVICE("htp-device", "a device's HTP"),
  LPAI_DEVICE("lpai-device", "a device's LPAI"),
  LPAI_REHEARSAL_DEVICE("lpai-rehearsal-device", "an LPAI rehearsal (a device's HTP)"),
  GPU_DEVICE("gpu-device", "a device's GPU"),
  /** A dump that was opened. Its files do not say whether a device or an emulator made it. */
  ELSEWHERE("elsewhere", "a machine that the files do not name");

  private final String id;
  private final String description;

  RanOn(String id, String description) {
    this.id = id;
    this.description = description;
  }

  /** The name in JSON and CSV. */
  public String id() {
    return id;
  }

  /** The name in a sentence. */
  public String description() {
    return description;
  }
}
