package dev.layerscope.cli;

import com.google.common.base.Strings;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.databind.node.ObjectNode;

/** {@code layerscope install-kernel}. */
@Command(name = "install-kernel", description = "Adds the Layerscope kernel to your own Jupyter.")
final class InstallKernelCommand implements Runnable {
  /** The files of the JupyterLab extension that edits a {@code %%model} cell as Python. */
  private static final List<String> EDITOR_EXTENSION =
      List.of(
          "labextensions/layerscope/package.json",
          "labextensions/layerscope/static/remoteEntry.js");

  @Option(
      names = "--prefix",
      paramLabel = "FOLDER",
      description = "Install into this environment, not for the user.")
  @Nullable Path prefix;

  @Override
  public void run() {
    Path launcher = Path.of(System.getenv("LAYERSCOPE_LAUNCHER"));
    Path template = launcher.resolveSibling("kernel/jupyter/kernels/layerscope/kernel.json");
    var spec = (ObjectNode) Json.read(template);
    spec.withArrayProperty("argv").set(0, launcher.toString());
    // Jupyter may be started where these are not set.
    ObjectNode variables = spec.putObject("env");
    for (String name :
        List.of(
            "LAYERSCOPE_HOME",
            "LAYERSCOPE_CACHE",
            "LAYERSCOPE_CACHE_LIMIT",
            "LAYERSCOPE_PYTHON",
            "LAYERSCOPE_DEVICE_SETUP",
            "QNN_SDK_ROOT",
            "EXECUTORCH_BUILD",
            "HEXAGON_TOOLS_ROOT")) {
      variable(name)
          .map(value -> value.contains("/") ? Path.of(value).toAbsolutePath().toString() : value)
          .ifPresent(value -> variables.put(name, value));
    }
    Path file = dataFolder().resolve("kernels/layerscope/kernel.json");
    Io.writeText(file, spec.toPrettyString() + "\n");
    for (String part : EDITOR_EXTENSION) {
      Io.writeText(
          dataFolder().resolve(part),
          Io.readText(launcher.resolveSibling("kernel/jupyter/" + part)));
    }
    System.out.println("Installed the kernel 'Layerscope (Java)' as " + file);
    System.out.println("For interactive plots, that Jupyter needs the package 'plotly'.");
  }

  private Path dataFolder() {
    if (prefix != null) {
      return prefix.resolve("share/jupyter");
    }
    String home = variable("HOME").orElse(System.getProperty("user.home"));
    return Path.of(
        variable("JUPYTER_DATA_DIR")
            .orElse(variable("XDG_DATA_HOME").orElse(home + "/.local/share") + "/jupyter"));
  }

  private static Optional<String> variable(String name) {
    return Optional.ofNullable(Strings.emptyToNull(System.getenv(name)));
  }
}
