package dev.layerscope.worker;

import com.google.common.base.Joiner;
import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Log;
import dev.layerscope.io.process.Tool;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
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
  /** The link, in {@link #deviceSetup}, to the SDK that is used if QNN_SDK_ROOT names none. */
  public static final String SDK_LINK = "sdk";

  /**
   * Reads the launcher's variables and the user's. Without the launcher's, it uses the tools that
   * the launcher last set up.
   */
  public static Installation from(Map<String, String> given) {
    Map<String, String> variables =
        given.containsKey("LAYERSCOPE_ENV") ? given : withLastSetUp(given);
    Path environment = Path.of(fromLauncher(variables, "LAYERSCOPE_ENV"));
    String python = variables.getOrDefault("LAYERSCOPE_PYTHON", "");
    Path bridge = Path.of(fromLauncher(variables, "LAYERSCOPE_BRIDGE"));
    if (!mayBeProgram(python)) {
      throw new LayerscopeException(
          "LAYERSCOPE_PYTHON is '%s', which is not a program. Set it to a Python interpreter, or unset it."
              .formatted(python));
    }
    Path home = Path.of(fromLauncher(variables, "LAYERSCOPE_HOME"));
    String named = variables.getOrDefault("QNN_SDK_ROOT", "");
    Path link = deviceSetup(home, bridge, variables).resolve(SDK_LINK);
    Sdk sdk =
        !named.isEmpty()
            ? new Sdk(Path.of(named).toAbsolutePath(), false)
            : Files.isSymbolicLink(link)
                ? new Sdk(Io.get("read " + link, () -> Files.readSymbolicLink(link)), false)
                : bundledSdk(bridge, environment);
    return new Installation(
        home,
        // -s: packages in the user's home folder must not shadow the pinned ones.
        python.isEmpty()
            ? List.of(environment.resolve("bin/python").toString(), "-s")
            : List.of(python),
        sdk,
        bridge,
        Map.copyOf(Maps.filterValues(variables, value -> !value.isEmpty())));
  }

  /** A bare name is looked up on PATH when it is started. */
  private static boolean mayBeProgram(String name) {
    return !name.contains("/")
        || (Files.isExecutable(Path.of(name)) && Files.isRegularFile(Path.of(name)));
  }

  /** The bridge for the newer ExecuTorch has Qualcomm's libraries for that release beside it. */
  private static boolean isNewer(Path bridge) {
    return Files.isDirectory(bridge.resolveSibling("qairt"));
  }

  /** The libraries that set-up has installed for this release of ExecuTorch. */
  public Sdk bundledSdk() {
    return bundledSdk(bridge, environment());
  }

  private static Sdk bundledSdk(Path bridge, Path environment) {
    return new Sdk(
        isNewer(bridge) ? bridge.resolveSibling("qairt") : environment.resolve("qairt"), true);
  }

  /** Where device-setup keeps what it has made for this release of ExecuTorch. */
  public Path deviceSetup() {
    return deviceSetup(home, bridge, variables);
  }

  private static Path deviceSetup(Path home, Path bridge, Map<String, String> variables) {
    String named = variables.getOrDefault("LAYERSCOPE_DEVICE_SETUP", "");
    return (named.isEmpty() ? home.resolve("device-setup") : Io.path(named).toAbsolutePath())
        .resolve(isNewer(bridge) ? Releases.NEWER : Releases.DEFAULT);
  }

  /** For a program that has the library as a dependency, and was not started by the launcher. */
  private static Map<String, String> withLastSetUp(Map<String, String> given) {
    String caches = given.getOrDefault("XDG_CACHE_HOME", "");
    if (caches.isEmpty()) {
      caches = given.getOrDefault("HOME", "") + "/.cache";
    }
    String named = given.getOrDefault("LAYERSCOPE_HOME", "");
    Path home = Path.of(named.isEmpty() ? caches + "/layerscope" : named).toAbsolutePath();
    var variables = new HashMap<>(given);
    if (Files.exists(home.resolve("current-bridge"))) {
      variables.put("LAYERSCOPE_HOME", home.toString());
      variables.put("LAYERSCOPE_ENV", followLink(home, "current-env"));
      boolean ownPython =
          !given.getOrDefault("LAYERSCOPE_PYTHON", "").isEmpty()
              && Files.exists(home.resolve("own-python-bridge"));
      variables.put(
          "LAYERSCOPE_BRIDGE",
          followLink(home, ownPython ? "own-python-bridge" : "current-bridge"));
    }
    return variables;
  }

  private static String followLink(Path home, String link) {
    return Io.get("find the tools in " + home, () -> home.resolve(link).toRealPath()).toString();
  }

  private static String fromLauncher(Map<String, String> variables, String name) {
    String value = variables.get(name);
    if (value == null) {
      throw new LayerscopeException(
          "%s is not set, so the tools cannot be found. Start Java through ./layerscope (lab, shell, run or test), or run ./layerscope doctor once to set them up."
              .formatted(name));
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
          "LAYERSCOPE_CACHE_LIMIT is '%s', which is no size. Set it to one such as 500MB or 20GB, or unset it."
              .formatted(limit));
    }
    String folder = variables.getOrDefault("LAYERSCOPE_CACHE", home.resolve("cache").toString());
    Path root = Io.path(folder).toAbsolutePath();
    if (limit.isEmpty()) {
      return new Cache(root);
    }
    double unit = Math.pow(1000, 2 + "MGT".indexOf(size.group(2).toUpperCase(Locale.ROOT)));
    return new Cache(root, (long) (Double.parseDouble(size.group(1).replace(',', '.')) * unit));
  }

  public Installation withSdk(Sdk other) {
    return new Installation(home, python, other, bridge, variables);
  }

  /** With another interpreter, and the bridge and the bundled libraries for its ExecuTorch. */
  public Installation withPython(String interpreter) {
    if (!mayBeProgram(interpreter)) {
      throw new LayerscopeException(
          "%s is not a program. Name a Python interpreter, such as bin/python in a virtual environment."
              .formatted(interpreter));
    }
    var changed = new HashMap<>(variables);
    changed.put("LAYERSCOPE_PYTHON", interpreter);
    String printed =
        Tool.run(
            "Cannot set up the tools for " + interpreter,
            List.of(launcher("use another Python"), "bridge"),
            changed,
            home,
            newLog("setup"));
    changed.put("LAYERSCOPE_BRIDGE", printed.lines().toList().getLast());
    return sdk.equals(from(variables).sdk()) ? from(changed) : from(changed).withSdk(sdk);
  }

  /** The launcher, which fetches and builds what only some calls need. */
  public String launcher(String action) {
    String launcher = variables.get("LAYERSCOPE_LAUNCHER");
    if (launcher == null) {
      throw new LayerscopeException(
          "Cannot %s: the launcher fetches what that needs, and this program was not started by the launcher. Set LAYERSCOPE_LAUNCHER to the path of ./layerscope."
              .formatted(action));
    }
    return launcher;
  }

  /** The conda environment. */
  public Path environment() {
    return Path.of(fromLauncher(variables, "LAYERSCOPE_ENV"));
  }

  /**
   * QNN opens its libraries by bare name, so a child needs these variables before it starts. The
   * libraries of a QAIRT SDK also need LLVM's libc++, which the SDK does not bring.
   */
  public Map<String, String> qnnVariables() {
    String searchPath =
        Joiner.on(':')
            .skipNulls()
            .join(
                sdk.libraries(),
                Strings.emptyToNull(System.getenv("LD_LIBRARY_PATH")),
                environment().resolve("libcxx"));
    return Map.of("QNN_SDK_ROOT", sdk.root().toString(), "LD_LIBRARY_PATH", searchPath);
  }

  public Log newLog(String kind) {
    return new Log(home.resolve("logs"), kind);
  }
}
