package dev.layerscope.io.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A program that runs to its end. */
public final class Tool {
  private Tool() {}

  /** Returns what it printed. If it fails, the error's message follows {@code failure}. */
  @CanIgnoreReturnValue
  public static String run(
      String failure, List<String> command, Map<String, String> variables, Path folder, Log log) {
    var builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.file().toFile());
    builder.environment().putAll(variables);
    Process process = Io.get("start " + command.getFirst(), builder::start);
    try {
      if (process.waitFor() != 0) {
        throw new LayerscopeException(
            "%s: it exited with status %s.%s".formatted(failure, process.exitValue(), log.tail()));
      }
      return new String(Io.get("read " + log.file(), () -> Files.readAllBytes(log.file())), UTF_8);
    } catch (InterruptedException e) {
      List<ProcessHandle> descendants = process.descendants().toList();
      process.destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
      throw Cancellation.exception();
    }
  }
}
