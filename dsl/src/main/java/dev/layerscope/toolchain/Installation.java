package dev.layerscope.toolchain;

import com.google.common.collect.Maps;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Log;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Where the tools are.
 *
 * @param home the folder of the cache and the logs
 * @param python the command that starts the interpreter
 * @param sdk Qualcomm's libraries
 * @param bridge the native bridge
 * @param variables the environment, which also says where devices and their files are
 */
public record Installation(
    Path home, List<String> python, Sdk sdk, Path bridge, Map<String, String> variables) {
  /** Reads the variables that the launcher exports, and those that users may set. */
  public static Installation from(Map<String, String> variables) {
    Path environment = Path.of(fromLauncher(variables, "LAYERSCOPE_ENV"));
    String python = variables.getOrDefault("LAYERSCOPE_PYTHON", "");
    String sdk = variables.getOrDefault("QNN_SDK_ROOT", "");
    if (python.contains("/")
        && !(Files.isExecutable(Path.of(python)) && Files.isRegularFile(Path.of(python)))) {
      throw new LayerscopeException(
          "LAYERSCOPE_PYTHON is '"
              + python
              + "', which is not a program. Set it to a Python interpreter, or unset it.");
    }
    return new Installation(
        Path.of(fromLauncher(variables, "LAYERSCOPE_HOME")),
        // -s: packages in the user's home folder must not shadow the pinned ones.
        python.isEmpty()
            ? List.of(environment.resolve("bin/python").toString(), "-s")
            : List.of(python),
        sdk.isEmpty()
            ? new Sdk(environment.resolve("qairt"), true)
            : new Sdk(Path.of(sdk).toAbsolutePath(), false),
        Path.of(fromLauncher(variables, "LAYERSCOPE_BRIDGE")),
        Map.copyOf(Maps.filterValues(variables, value -> !value.isEmpty())));
  }

  private static String fromLauncher(Map<String, String> variables, String name) {
    String value = variables.get(name);
    if (value == null) {
      throw new LayerscopeException(
          name
              + " is not set, so the tools cannot be found. Start Java through ./layerscope (lab, shell, run or test).");
    }
    return value;
  }

  public Log newLog(String kind) {
    return new Log(home.resolve("logs"), kind);
  }
}
