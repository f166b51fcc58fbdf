package dev.layerscope.bench;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.Finding;
import dev.layerscope.io.process.Tool;
import dev.layerscope.worker.Installation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs the scripts of a benchmark, which use ExecuTorch alone. */
final class PythonScripts {
  private PythonScripts() {}

  /** Whether a finding's own script shows its fault. */
  static boolean reproduces(Finding finding, Path folder) {
    return run(finding.reproduce(folder.resolve("reproduction").toString()), List.of())
        .contains("REPRODUCED");
  }

  /** Runs a script as {@code layerscope python} does, and returns what it printed. */
  @CanIgnoreReturnValue
  static String run(Path script, List<String> arguments) {
    Installation tools = Installation.from(System.getenv());
    var command = new ArrayList<>(tools.python());
    command.add(script.toString());
    command.addAll(arguments);
    String failure = "Cannot run " + script.getFileName();
    Path folder = script.resolveSibling(".");
    return Tool.run(failure, command, tools.qnnVariables(), folder, tools.newLog("script"));
  }
}
