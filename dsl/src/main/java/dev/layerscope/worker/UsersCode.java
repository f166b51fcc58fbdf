package dev.layerscope.worker;

import dev.layerscope.io.Json;
import java.util.List;
import java.util.UUID;
import tools.jackson.databind.node.ObjectNode;

/**
 * Code of the user's that a worker must have run before it serves a stage. Its effects cannot be
 * known, so no two are equal, even if they name the same files.
 *
 * @param function the worker's function that runs it
 */
public record UsersCode(UUID id, String function, ObjectNode arguments) {
  public UsersCode(String function, ObjectNode arguments) {
    this(UUID.randomUUID(), function, arguments);
  }

  /** The import of the files of these {@code file.py:name}. */
  public static UsersCode importing(List<String> functions) {
    List<String> files =
        functions.stream().map(one -> one.substring(0, one.lastIndexOf(':'))).toList();
    return new UsersCode("import_files", Json.object("files", files));
  }
}
