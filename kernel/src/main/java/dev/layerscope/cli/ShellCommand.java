package dev.layerscope.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import jdk.jshell.tool.JavaShellToolBuilder;
import picocli.CommandLine.Command;
import picocli.CommandLine.Unmatched;

/** {@code layerscope shell}. */
@Command(
    name = "shell",
    description = "Opens JShell with the DSL loaded. Further arguments go to JShell.")
final class ShellCommand implements Callable<Integer> {

  @Unmatched List<String> arguments = new ArrayList<>();

  @Override
  public Integer call() throws Exception {
    Path startup = Files.createTempFile("layerscope-", ".jsh");
    startup.toFile().deleteOnExit();
    Files.writeString(startup, Bundled.text(Bundled.IMPORTS));
    // In this JVM, Ctrl-C reaches the DSL as an interrupt, which ends its children.
    var command = new ArrayList<>(List.of("--execution", "local", "--startup", startup.toString()));
    command.addAll(arguments);
    return JavaShellToolBuilder.builder()
        .persistence(settings())
        .start(command.toArray(String[]::new));
  }

  /**
   * Settings under which values print whole. Start-up files run before JShell has feedback modes,
   * so a first, silent JShell retains ours.
   */
  private static Map<String, String> settings() throws Exception {
    var settings = new HashMap<String, String>();
    var commands = new ByteArrayInputStream(Bundled.text("shell.jsh").getBytes(UTF_8));
    try (var silence = new PrintStream(OutputStream.nullOutputStream(), false, UTF_8)) {
      JavaShellToolBuilder.builder()
          .in(commands, null)
          .out(silence)
          .err(silence)
          .persistence(settings)
          .run("--execution", "local", "--no-startup");
    }
    return settings;
  }
}
