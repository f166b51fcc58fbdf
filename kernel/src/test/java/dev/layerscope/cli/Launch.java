package dev.layerscope.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Io;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** One run of the command line: by the real launcher, unless it is {@link #inProcess}. */
record Launch(int status, String out, String err) {
  static final Path LAUNCHER = Path.of(System.getenv("LAYERSCOPE_LAUNCHER"));

  static Launch of(Path folder, String... arguments) {
    return of(folder, Map.of(), "", Lists.asList(LAUNCHER.toString(), arguments));
  }

  /** As {@link #of}, with a Python that starts as it does for users, and never a preloaded one. */
  static Launch cold(Path folder, String... arguments) {
    return of(
        folder, Map.of("LAYERSCOPE_PYTHON", ""), "", Lists.asList(LAUNCHER.toString(), arguments));
  }

  /** Without the launcher, and so much sooner. Paths must be absolute. */
  static Launch inProcess(String... arguments) {
    PrintStream realOut = System.out;
    PrintStream realErr = System.err;
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    try {
      System.setOut(new PrintStream(out, true, UTF_8));
      System.setErr(new PrintStream(err, true, UTF_8));
      return new Launch(new Main().run(arguments), out.toString(UTF_8), err.toString(UTF_8));
    } finally {
      System.setOut(realOut);
      System.setErr(realErr);
    }
  }

  /** Runs one of the tests' Python scripts. */
  static Launch python(Path folder, String script, String... arguments) {
    String file = LAUNCHER.resolveSibling("kernel/src/test/python/" + script).toString();
    return of(
        folder,
        Map.of("PYTHONDONTWRITEBYTECODE", "1", "LAYERSCOPE_PYTHON", ""),
        "",
        Lists.asList(System.getenv("LAYERSCOPE_ENV") + "/bin/python", file, arguments));
  }

  static Launch of(Path folder, Map<String, String> variables, String input, List<String> command) {
    return Io.get(
        "launch " + command,
        () -> {
          Path out = Files.createTempFile(folder, "out", ".txt");
          Path err = Files.createTempFile(folder, "err", ".txt");
          var builder =
              new ProcessBuilder(command)
                  .directory(folder.toFile())
                  .redirectOutput(out.toFile())
                  .redirectError(err.toFile())
                  .redirectInput(
                      Files.writeString(Files.createTempFile(folder, "in", ".txt"), input)
                          .toFile());
          builder.environment().keySet().remove("QNN_SDK_ROOT");
          builder
              .environment()
              .put("LAYERSCOPE_PYTHON", System.getenv().getOrDefault("LAYERSCOPE_TEST_PYTHON", ""));
          builder.environment().putAll(variables);
          int status = builder.start().onExit().join().exitValue();
          return new Launch(status, Files.readString(out), Files.readString(err));
        });
  }

  /** Standard output, once the status is as expected. */
  @CanIgnoreReturnValue
  String expect(int expected) {
    assertThat(status).as(out + err).isEqualTo(expected);
    return out;
  }
}
