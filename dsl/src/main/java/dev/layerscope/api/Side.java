package dev.layerscope.api;

/** One of the ways in which the same graph is run. */
public enum Side {
  /** F: float weights and float activations. */
  FLOAT("F"),
  /** W: quantized weights and float activations, which ExecuTorch's debugger compares with. */
  WEIGHTS("W"),
  /** Q: quantized on the host, with exact arithmetic between the roundings. */
  QUANTIZED("Q"),
  /** D: what the device, the emulator or the simulator gave. */
  DEVICE("D");

  private final String letter;

  Side(String letter) {
    this.letter = letter;
  }

  /** The side's name in column headings. */
  public String letter() {
    return letter;
  }
}
