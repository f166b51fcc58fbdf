package dev.layerscope.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Child;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;

/**
 * A process that has run to its end, with the time of each line {@code mark NAME} and its memory
 * throughout.
 */
final class Watched {
  private static final Duration PAUSE = Duration.ofMillis(50);

  private final long started = System.nanoTime();
  private final Map<String, Double> marks = new HashMap<>(Map.of("start", 0.0));
  private final NavigableMap<Double, Long> bytes = new ConcurrentSkipListMap<>();
  private final List<String> lines = new ArrayList<>();

  private Watched() {}

  /**
   * The marks {@code start} and {@code end} are its own. An exit status of 1 is a report with
   * findings.
   */
  static Watched run(Path folder, Map<String, String> variables, List<String> command) {
    System.err.println(
        "layerscope: running " + String.join(" ", command.subList(1, command.size())));
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    builder.environment().putAll(variables);
    var watched = new Watched();
    Process process = Io.get("start " + command, builder::start);
    Thread.ofPlatform()
        .daemon()
        .start(
            () -> {
              for (; process.isAlive(); Uninterruptibles.sleepUninterruptibly(PAUSE)) {
                watched.bytes.put(
                    watched.now(),
                    Stream.concat(Stream.of(process.toHandle()), process.descendants())
                        .mapToLong(Child::residentBytes)
                        .sum());
              }
            });
    process
        .inputReader(UTF_8)
        .lines()
        .forEach(
            line -> {
              watched.lines.add(line);
              if (line.startsWith("mark ")) {
                watched.marks.putIfAbsent(line.substring("mark ".length()), watched.now());
              }
            });
    int status = process.onExit().join().exitValue();
    watched.marks.put("end", watched.now());
    if (status != 0 && !(status == 1 && command.contains("compare"))) {
      throw new LayerscopeException(
          "Cannot finish the benchmark: "
              + command
              + " failed.\n"
              + String.join(
                  "\n",
                  watched.lines.subList(
                      Math.max(0, watched.lines.size() - 30), watched.lines.size())));
    }
    return watched;
  }

  private double now() {
    return (System.nanoTime() - started) / 1e9;
  }

  double seconds(String from, String to) {
    return at(to) - at(from);
  }

  /** The most that it and its descendants had resident together. */
  double gigabytes(String from, String to) {
    return bytes.subMap(at(from), true, at(to), true).values().stream()
            .mapToLong(Long::longValue)
            .max()
            .orElseThrow()
        / 1e9;
  }

  private double at(String mark) {
    return requireNonNull(marks.get(mark), mark);
  }

  /** The rest of the last line that starts with {@code word}. */
  String said(String word) {
    return lines.reversed().stream()
        .filter(line -> line.startsWith(word + " "))
        .findFirst()
        .orElseThrow()
        .substring(word.length() + 1);
  }
}
