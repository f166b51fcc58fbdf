package dev.layerscope.api;

/** Where a program runs. */
public sealed class Place permits Device {
  /** Qualcomm's x86 emulator for HTP, or its simulator for LPAI. */
  public static final Place EMULATOR = new Place("emulator()");

  private final String expression;

  Place(String expression) {
    this.expression = expression;
  }

  @Override
  public String toString() {
    return expression;
  }
}
