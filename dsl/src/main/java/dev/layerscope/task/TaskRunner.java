package dev.layerscope.task;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.session.Session;
import java.nio.file.Path;
import java.util.Optional;

/** Where tasks run. They may end in any order. */
interface TaskRunner extends AutoCloseable {
  /** A task that has ended, and why it failed if it did. */
  record Finished(long id, Optional<LayerscopeException> failure) {}

  /** How many tasks should be under way. */
  int room();

  void start(long id, Session session, Task task, Path result);

  /** Waits for a task to end. */
  Finished next();

  @Override
  void close();
}
