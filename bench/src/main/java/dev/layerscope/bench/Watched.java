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
import java.util.Collections;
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
   * Runs a command, and adds the marks {@code start} and {@code end}. An exit status of 1 means a
   * report with findings, not a failure.
   */
  static Watched run(Path folder, Map<String, String> variables, List<String> command) {
    System.err.println(
        "layerscope: running " + String.join(" ", command.subList(1, command.size())));
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    builder.environment().putAll(variables);
    var watched = new Watched();
    Process process = Io.get("start " + command, builder::start);
    Thread.ofPlatform().daemon().start(() -> watched.pollMemory(process));
    process.inputReader(UTF_8).lines().forEach(watched::addLine);
    int status = process.onExit().join().exitValue();
    watched.marks.put("end", watched.now());
    if (status != 0
        && !(status == 1 && (command.contains("compare") || command.contains("sweep")))) {
      List<String> lines = watched.lines;
      String tail = String.join("\n", lines.subList(Math.max(0, lines.size() - 30), lines.size()));
      throw new LayerscopeException(
          "Cannot finish the benchmark: " + command + " failed.\n" + tail);
    }
    return watched;
  }

  private void pollMemory(Process process) {
    while (process.isAlive()) {
      double time = now();
      Stream<ProcessHandle> all =
          Stream.concat(Stream.of(process.toHandle()), process.descendants());
      bytes.put(time, all.mapToLong(Child::residentBytes).sum());
      Uninterruptibles.sleepUninterruptibly(PAUSE);
    }
  }

  private void addLine(String line) {
    lines.add(line);
    if (line.startsWith("mark ")) {
      marks.putIfAbsent(line.substring("mark ".length()), now());
    }
  }

  private double now() {
    return (System.nanoTime() - started) / 1e9;
  }

  double seconds(String from, String to) {
    return at(to) - at(from);
  }

  /** The most that it and its descendants had resident together. */
  double gigabytes(String from, String to) {
    return Collections.max(bytes.subMap(at(from), true, at(to), true).values()) / 1e9;
  }

  private double at(String mark) {
    return requireNonNull(marks.get(mark), mark);
  }

  boolean says(String text) {
    return lines.stream().anyMatch(line -> line.contains(text));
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
