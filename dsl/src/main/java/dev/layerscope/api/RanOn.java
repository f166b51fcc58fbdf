package dev.layerscope.api;

/** Where the figures of a report come from. */
public enum RanOn {
  HOST("host", "the host alone"),
  HTP_EMULATOR("htp-emulator", "Qualcomm's HTP emulator"),
  LPAI_SIMULATOR("lpai-simulator", "Qualcomm's LPAI simulator"),
  LPAI_REHEARSAL("lpai-rehearsal", "an LPAI rehearsal (HTP's arithmetic)");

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
