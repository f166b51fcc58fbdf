package dev.layerscope.kernel;

import dev.layerscope.Layerscope;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;

/** Starts IJava with the DSL loaded. */
public final class Kernel {
  private Kernel() {}

  /** Takes the path of Jupyter's connection file. */
  public static void main(String[] arguments) throws ReflectiveOperationException {
    // IJava logs its threads, and every error a second time, into the cell.
    Stream.of(Logger.getLogger("").getHandlers())
        .forEach(handler -> handler.setLevel(Level.SEVERE));
    IJava.main(arguments);
  }

  /** The kernel's start-up script calls this. */
  public static void install() {
    Renderers.register(IJava.renderer());
    Layerscope.onProgress(new CellProgress());
  }
}
