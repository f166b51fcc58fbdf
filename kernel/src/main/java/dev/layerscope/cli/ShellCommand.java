package dev.layerscope.cli;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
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
    Files.writeString(startup, Bundled.text(Bundled.IMPORTS) + Bundled.text("shell.jsh"));
    // In this JVM, Ctrl-C reaches the DSL as an interrupt, which ends its children.
    var command = new ArrayList<>(List.of("--execution", "local", "--startup", startup.toString()));
    command.addAll(arguments);
    return JavaShellToolBuilder.builder()
        .persistence(new HashMap<>())
        .start(command.toArray(String[]::new));
  }
}
