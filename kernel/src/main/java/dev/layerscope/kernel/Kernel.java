package dev.layerscope.kernel;

import dev.layerscope.Layerscope;

/** Starts IJava with the DSL loaded. */
public final class Kernel {
  private Kernel() {}

  /** Takes the path of Jupyter's connection file. */
  public static void main(String[] arguments) throws ReflectiveOperationException {
    java.util.logging.Logger.getLogger("").setLevel(java.util.logging.Level.WARNING);
    IJava.main(arguments);
  }

  /** The kernel's start-up script calls this. */
  public static void install() {
    Renderers.register(IJava.renderer());
    Layerscope.onProgress(new CellProgress());
  }
}
