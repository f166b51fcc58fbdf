package dev.layerscope.worker;

import com.google.common.collect.Maps;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Log;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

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
  /**
   * Reads the variables that the launcher exports, or else what it last set up; and those that
   * users may set.
   */
  public static Installation from(Map<String, String> given) {
    Map<String, String> variables =
        given.containsKey("LAYERSCOPE_ENV") ? given : withLastSetUp(given);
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

  /** For a program that has the library as a dependency, and was not started by the launcher. */
  private static Map<String, String> withLastSetUp(Map<String, String> given) {
    UnaryOperator<String> set = name -> given.getOrDefault(name, "");
    Path home =
        Path.of(
                !set.apply("LAYERSCOPE_HOME").isEmpty()
                    ? set.apply("LAYERSCOPE_HOME")
                    : (set.apply("XDG_CACHE_HOME").isEmpty()
                            ? given.getOrDefault("HOME", "") + "/.cache"
                            : set.apply("XDG_CACHE_HOME"))
                        + "/layerscope")
            .toAbsolutePath();
    var variables = new HashMap<>(given);
    if (Files.exists(home.resolve("current-bridge"))) {
      variables.put("LAYERSCOPE_HOME", home.toString());
      Map.of("LAYERSCOPE_ENV", "current-env", "LAYERSCOPE_BRIDGE", "current-bridge")
          .forEach(
              (name, link) ->
                  variables.put(
                      name,
                      Io.get("find the tools in " + home, () -> home.resolve(link).toRealPath())
                          .toString()));
    }
    return variables;
  }

  private static String fromLauncher(Map<String, String> variables, String name) {
    String value = variables.get(name);
    if (value == null) {
      throw new LayerscopeException(
          name
              + " is not set, so the tools cannot be found. Start Java through ./layerscope (lab, shell, run or test), or run ./layerscope doctor once to set them up.");
    }
    return value;
  }

  /** The cache, where and as large as the variables say. */
  public Cache cache() {
    String limit = variables.getOrDefault("LAYERSCOPE_CACHE_LIMIT", "");
    Matcher size =
        Pattern.compile("(?i)(\\d{1,7}(?:[.,]\\d{1,2})?) ?([MGT])B?").matcher(limit.strip());
    if (!limit.isEmpty() && !size.matches()) {
      throw new LayerscopeException(
          "LAYERSCOPE_CACHE_LIMIT is '"
              + limit
              + "', which is no size. Set it to one such as 500MB or 20GB, or unset it.");
    }
    return new Cache(
        Io.path(variables.getOrDefault("LAYERSCOPE_CACHE", home.resolve("cache").toString()))
            .toAbsolutePath(),
        limit.isEmpty()
            ? Cache.DEFAULT_LIMIT
            : (long)
                (Double.parseDouble(size.group(1).replace(',', '.'))
                    * Math.pow(1000, 2 + "MGT".indexOf(size.group(2).toUpperCase(Locale.ROOT)))));
  }

  public Log newLog(String kind) {
    return new Log(home.resolve("logs"), kind);
  }
}
