package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A run of the launcher that goes on beside the test, and prints to a file. */
record Started(Process process, Path log) implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  static Started in(Path folder, Map<String, String> variables, String... arguments)
      throws IOException {
    Path log = Files.createTempFile(folder, "log", ".txt");
    var builder =
        new ProcessBuilder(Lists.asList(Launch.LAUNCHER.toString(), arguments))
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().keySet().remove("QNN_SDK_ROOT");
    builder
        .environment()
        .put("LAYERSCOPE_PYTHON", System.getenv().getOrDefault("LAYERSCOPE_TEST_PYTHON", ""));
    builder.environment().putAll(variables);
    return new Started(builder.start(), log);
  }

  String printed() {
    return Io.readText(log);
  }

  /** Waits for something that must happen while this process lives. */
  void await(BooleanSupplier happened) {
    Instant end = Instant.now().plus(PATIENCE);
    while (!happened.getAsBoolean()) {
      assertThat(process.isAlive() && Instant.now().isBefore(end)).as(this::printed).isTrue();
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20));
    }
  }

  /** The first group of a pattern, once it has been printed. */
  String await(String pattern) {
    Pattern wanted = Pattern.compile(pattern);
    await(() -> wanted.matcher(printed()).find());
    return wanted.matcher(printed()).results().findFirst().orElseThrow().group(1);
  }

  /** The processes under this one whose command has a word. */
  List<ProcessHandle> descendants(String word) {
    return process
        .descendants()
        .filter(
            one ->
                Stream.of(one.info().arguments().orElse(new String[0]))
                    .anyMatch(own -> own.endsWith(word)))
        .toList();
  }

  /** What it printed, once it has ended well. */
  @CanIgnoreReturnValue
  String finish() {
    assertThat(
            process
                .onExit()
                .orTimeout(2 * PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join()
                .exitValue())
        .as(this::printed)
        .isZero();
    return printed();
  }

  @Override
  public void close() {
    List<ProcessHandle> all =
        Stream.concat(Stream.of(process.toHandle()), process.descendants()).toList();
    all.forEach(ProcessHandle::destroyForcibly);
    process.onExit().join();
  }
}
