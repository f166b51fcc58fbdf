package dev.layerscope.api;

/** Where a program runs. */
public final class Place {
  /** Qualcomm's x86 emulator for HTP, or its simulator for LPAI. */
  public static final Place EMULATOR = new Place("emulator()");

  private final String expression;

  private Place(String expression) {
    this.expression = expression;
  }

  @Override
  public String toString() {
    return expression;
  }
}
