package dev.layerscope.cli;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.disk.Format;
import dev.layerscope.io.Io;
import dev.layerscope.io.OutputFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code layerscope run}. */
@Command(
    name = "run",
    description = "Runs a notebook in the real kernel, or a JShell script, and prints its results.",
    footer = "%nIt stops at the first failure, with exit status 2.")
final class RunCommand implements Callable<Integer> {
  @Parameters(paramLabel = "FILE", description = "A .ipynb notebook or a .jsh script.")
  String name = "";

  @Option(
      names = "--output",
      paramLabel = "FILE",
      description = "Write the notebook with its new outputs; - is standard output.")
  @Nullable String output;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Path file = Io.existingFile(name, "notebook or script");
    String lowerCase = name.toLowerCase(Locale.ROOT);
    if (lowerCase.endsWith(".ipynb")) {
      return runNotebook(file) ? Main.NOTHING_WRONG : Main.FAILED;
    }
    if (!lowerCase.endsWith(".jsh")) {
      throw new LayerscopeException(
          "Cannot run '" + name + "'. Give a .ipynb notebook or a .jsh script.");
    }
    if (output != null) {
      throw new LayerscopeException(
          "--output is for notebooks. Redirect a script's output instead.");
    }
    return Script.run(file);
  }

  private boolean runNotebook(Path file) throws IOException, InterruptedException {
    if (output == null) {
      return runInJupyter(file.toString());
    }
    var saved = OutputFile.of(output, Format.NOTEBOOK);
    Path result = Files.createTempFile("layerscope-", ".ipynb");
    result.toFile().deleteOnExit();
    String textTo = saved.destination().isStandardOutput() ? "stderr" : "stdout";
    boolean finished = runInJupyter(file.toString(), result.toString(), textTo);
    if (finished) {
      saved.copy(result);
    }
    return finished;
  }

  private static boolean runInJupyter(String... arguments)
      throws IOException, InterruptedException {
    String python = System.getenv("LAYERSCOPE_ENV") + "/bin/python";
    var command = new ArrayList<>(List.of(python, "-I", "-c", Bundled.text("run_notebook.py")));
    command.addAll(List.of(arguments));
    Process jupyter = new ProcessBuilder(command).inheritIO().start();
    Runtime.getRuntime().addShutdownHook(new Thread(jupyter::destroy));
    return jupyter.waitFor() == 0;
  }
}
