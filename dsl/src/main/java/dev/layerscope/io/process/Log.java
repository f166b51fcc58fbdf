package dev.layerscope.io.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The file that takes a child's output, and the few lines of it that belong in an error. */
public final class Log {
  private static final Duration KEPT = Duration.ofDays(7);
  private static final int WINDOW = 1 << 16;
  private static final int QUOTED_LINES = 8;
  // After a kernel's own error, the runtime lists the type of each argument, which says nothing.
  private static final Pattern NATIVE_ERROR =
      Pattern.compile("^\\[ERROR]|::ERROR:|^E \\d\\d:.* executorch:(?!.*arg \\d+ with type id)");

  /** A folder may hold thousands of logs, so a process looks for old ones once for each kind. */
  private static final Set<Path> PRUNED = ConcurrentHashMap.newKeySet();

  private final Path file;
  private long mark;

  /** A new log in {@code folder}. Logs of the same {@code kind} are kept for a week. */
  public Log(Path folder, String kind) {
    file = Io.get("create a log in " + folder, () -> create(folder, kind));
  }

  private static Path create(Path folder, String kind) throws IOException {
    Files.createDirectories(folder);
    if (PRUNED.add(folder.resolve(kind))) {
      deleteOld(folder, kind);
    }
    return Files.createTempFile(folder, kind + "-", ".log");
  }

  private static void deleteOld(Path folder, String kind) throws IOException {
    long oldest = Instant.now().minus(KEPT).toEpochMilli();
    for (Path log : Io.list(folder)) {
      if (log.getFileName().toString().matches(kind + "-\\d+\\.log")
          && log.toFile().lastModified() < oldest) {
        Io.deleteQuietly(log);
      }
    }
  }

  public Path file() {
    return file;
  }

  /** Lines before this point belong to earlier calls. */
  public void mark() {
    mark = file.toFile().length();
  }

  /** What QNN and the runtime complained of, which they tell only the log. */
  String errors() {
    return quote(recentLines().filter(NATIVE_ERROR.asPredicate()).distinct().toList());
  }

  /** Whether a line since the mark holds {@code text}. */
  public boolean says(String text) {
    return recentLines().anyMatch(line -> line.contains(text));
  }

  public String tail() {
    return quote(recentLines().toList());
  }

  private String quote(List<String> lines) {
    Stream<String> last = lines.stream().skip(Math.max(0, lines.size() - QUOTED_LINES));
    return last.map(line -> "\n  " + Ascii.truncate(line, 300, "...")).collect(joining())
        + "\nLog: "
        + file;
  }

  private Stream<String> recentLines() {
    try (InputStream in = Files.newInputStream(file)) {
      in.skipNBytes(Math.max(mark, Files.size(file) - WINDOW));
      return new String(in.readNBytes(WINDOW), UTF_8).lines().filter(line -> !line.isBlank());
    } catch (IOException e) {
      return Stream.of("(the log cannot be read)");
    }
  }
}
