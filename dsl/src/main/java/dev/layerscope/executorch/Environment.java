package dev.layerscope.executorch;

/** Where LPAI's runtime is. A program for LPAI runs only there. */
public enum Environment {
  X86("the simulator"),
  ARM("a device in RPC mode"),
  ADSP("a device in direct mode");

  private final String description;

  Environment(String description) {
    this.description = description;
  }

  public String description() {
    return description;
  }
}
