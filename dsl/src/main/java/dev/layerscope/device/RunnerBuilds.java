package dev.layerscope.device;

import com.google.common.io.MoreFiles;
import dev.layerscope.api.Device;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The builds of ExecuTorch's runner that device-setup keeps in {@code folder}. Each has the layout
 * of ExecuTorch's own build folders, so that it can stand in for them.
 */
public record RunnerBuilds(Path folder) {
  private static final String SETTINGS = "CMakeCache.txt";

  /** The build for the main processor of a device with Android, or with embedded Linux. */
  public Path forSystem(boolean android) {
    return folder.resolve(android ? "android" : "embedded-linux");
  }

  /** The build for direct mode. It has the runner and the DSP's libraries in one folder. */
  public Path forDirectMode(Engine engine) {
    return folder.resolve("direct-" + engine.name().toLowerCase(Locale.ROOT));
  }

  /** The link to the Hexagon tools that the builds for direct mode were made with. */
  public Path hexagonTools() {
    return folder.resolve("hexagon-tools");
  }

  /** The DSP's build folder for a device in direct mode. An empty name stands for the kept one. */
  Optional<Path> directFolder(Device.Options options, Engine engine) {
    return options.direct().map(name -> name.isEmpty() ? forDirectMode(engine) : Io.path(name));
  }

  /**
   * Whether a device may run an engine's programs. A build for direct mode serves one DSP, so in
   * that mode it takes a build that is not for the other one.
   */
  public boolean serve(Device device, Engine engine) {
    return directFolder(device.options(), engine)
        .map(build -> Files.isDirectory(build) && engineOf(build).orElse(engine) == engine)
        .orElse(true);
  }

  /** The engine of a build for direct mode, by the DSP_TYPE that CMake was given. */
  static Optional<Engine> engineOf(Path build) {
    Path file = build.resolve(SETTINGS);
    List<String> lines = Files.isRegularFile(file) ? Io.readText(file).lines().toList() : List.of();
    return Stream.of(Engine.HTP, Engine.LPAI)
        .filter(
            engine ->
                lines.stream().anyMatch(line -> line.matches("DSP_TYPE:\\w+=" + domainOf(engine))))
        .findAny();
  }

  /** The number by which the Hexagon SDK knows the DSP that an engine is on. */
  public static int domainOf(Engine engine) {
    return engine == Engine.LPAI ? 0 : 3;
  }

  /** The files that signing for LPAI leaves in an SDK. */
  public static List<Path> signed(Path sdk, boolean direct) {
    return Payload.signed(sdk.resolve("lib"), direct);
  }

  /** Keeps the runner of a build folder of ExecuTorch's, which its next build would delete. */
  public void keep(Path build, boolean android) throws IOException {
    replace(forSystem(android), Payload.builtIn(build), List.of(build));
  }

  /** As {@link #keep}, for the two build folders of direct mode. */
  public void keepDirect(Path build, Path dspBuild, Engine engine) throws IOException {
    List<Path> built = Payload.builtForDirectMode(build, dspBuild, engine);
    replace(
        forDirectMode(engine),
        Stream.concat(built.stream(), Stream.of(dspBuild.resolve(SETTINGS))).toList(),
        List.of(build, dspBuild));
  }

  /** The earlier build stays until every file of the new one has been copied. */
  private static void replace(Path kept, List<Path> files, List<Path> builds) throws IOException {
    Path draft = kept.resolveSibling(kept.getFileName() + ".partial");
    Io.deleteQuietly(draft);
    for (Path file : files) {
      Path build = builds.stream().filter(file::startsWith).findFirst().orElseThrow();
      Path copy = draft.resolve(build.relativize(file));
      MoreFiles.createParentDirectories(copy);
      Files.copy(file, copy);
    }
    Io.deleteQuietly(kept);
    Files.move(draft, kept);
  }
}
