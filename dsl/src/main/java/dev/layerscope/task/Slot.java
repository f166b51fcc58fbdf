package dev.layerscope.task;

import dev.layerscope.cache.Holds;
import dev.layerscope.session.Session;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** One core's place for tasks. It keeps the last task's program loaded for the next. */
public final class Slot implements AutoCloseable {
  private @Nullable LoadedProgram loaded;

  Slot() {}

  public LoadedProgram load(Session session, TaskProgram program) {
    if (loaded == null || !loaded.isOf(program)) {
      close();
      loaded = new LoadedProgram(session, program);
    }
    return loaded;
  }

  /** A task that fails may have left the program in any state, so that is not kept. */
  void run(Task task, Session session, Path result) {
    try {
      Holds.during(
          () -> {
            task.run(session, this, result);
            return result;
          });
    } catch (RuntimeException failure) {
      close();
      throw failure;
    }
  }

  /** Frees the memory of the program that is loaded. The slot can still be used. */
  @Override
  public void close() {
    try (LoadedProgram _ = loaded) {
      loaded = null;
    }
  }
}
