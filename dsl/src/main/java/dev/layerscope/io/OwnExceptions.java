package dev.layerscope.io;

import dev.layerscope.api.CancelledException;
import dev.layerscope.api.LayerscopeException;

/** Tells Layerscope's exceptions, whose messages need no class name or frames, from others. */
public final class OwnExceptions {
  private OwnExceptions() {}

  /** By name, which is all that JShell keeps of the class of what a snippet throws. */
  public static boolean includes(String className) {
    return className.equals(LayerscopeException.class.getName())
        || className.equals(CancelledException.class.getName());
  }
}
