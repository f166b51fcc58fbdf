package dev.layerscope.task;

import dev.layerscope.session.Session;
import java.nio.file.Path;

/**
 * A part of a call's work. It is a record that can be written as JSON, and every file that it needs
 * is a {@link Path} in it.
 */
public interface Task {
  /** The digest of all that decides its result, but for Layerscope's own code. */
  String key();

  /** Writes its result as files into {@code result}. */
  void run(Session session, Slot slot, Path result);

  /** How many units of progress it stands for. */
  default int units() {
    return 1;
  }

  /** Whether its result may be too large for Spark to return in one piece. */
  default boolean hasLargeResult() {
    return false;
  }
}
