package dev.layerscope.device;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Device;
import dev.layerscope.api.Soc;
import dev.layerscope.check.Check;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * Finds the files for a device on this machine, and checks them. A folder comes from the device's
 * options, or else from a variable, or else from device-setup.
 *
 * @param sdk the user's QAIRT SDK, if there is one
 */
record PayloadSearch(
    Device.Options options,
    Optional<Path> sdk,
    RunnerBuilds builds,
    Map<String, String> variables) {
  private static final String BUILD_VARIABLE = "EXECUTORCH_BUILD";

  Payload payload(Hardware hardware, Engine engine, Soc soc) {
    Optional<Path> direct = builds.directFolder(options, engine);
    Path build =
        options
            .build()
            .map(Io::path)
            .or(() -> direct.filter(builds.forDirectMode(engine)::equals))
            .or(() -> variable(BUILD_VARIABLE))
            .orElse(builds.forSystem(hardware.android()));
    Path tools = variable("HEXAGON_TOOLS_ROOT").orElse(builds.hexagonTools());
    Path libraries = sdk.orElse(Path.of("")).resolve("lib");
    return new Payload(
        engine,
        soc,
        libraries,
        options.platform().orElseGet(() -> Payload.platformOf(hardware, libraries)),
        build,
        direct.map(folder -> new Payload.Direct(folder, tools)));
  }

  private Optional<Path> variable(String name) {
    return Optional.ofNullable(variables.get(name)).map(Io::path);
  }

  List<Check> check(Payload payload) {
    var checks = new ArrayList<>(List.of(runner(payload)));
    libraries(payload).ifPresent(checks::add);
    if (sdk.isPresent() && payload.engine() == Engine.LPAI) {
      checks.add(present("signed skel", payload.signed(), "Sign with " + setUp(payload) + "."));
    }
    List<String> unknown = RunnerCommand.unknownInDirectMode(options.flags());
    if (payload.direct().isPresent() && !unknown.isEmpty()) {
      checks.add(
          Check.failed(
              "runner's flags",
              "The runner of direct mode does not have %s. Leave that out, or direct(...)."
                  .formatted(String.join(", ", unknown))));
    }
    return checks;
  }

  private Check runner(Payload payload) {
    if (payload.build().startsWith(builds.folder()) && !Files.isDirectory(payload.build())) {
      return Check.failed(
          "runner",
          "ExecuTorch's runner has not been built for this device. Run %s. For a build of your own, set %s or use device().build(folder)."
              .formatted(setUp(payload), BUILD_VARIABLE));
    }
    Payload.Direct direct = payload.direct().orElse(null);
    if (direct == null) {
      return present("runner", payload.built(), "Build it with " + setUp(payload) + ".");
    }
    for (Path build : List.of(direct.build(), payload.build().resolve("examples/qualcomm"))) {
      Engine builtFor = RunnerBuilds.engineOf(build).orElse(payload.engine());
      if (builtFor != payload.engine() && payload.engine() != Engine.GPU) {
        return Check.failed(
            "runner",
            "The program is for %s, but %s is built for direct mode on %s, and a build serves one DSP. Run %s."
                .formatted(payload.engine(), build, builtFor, setUp(payload)));
      }
    }
    return present(
        "runner",
        payload.built(),
        "Build it with %s. ExecuTorch's build.sh deletes the earlier runner each time it runs."
            .formatted(setUp(payload)));
  }

  private Optional<Check> libraries(Payload payload) {
    Optional<String> problem = whyNoLibraries(payload);
    if (problem.isPresent()) {
      return Optional.of(Check.failed("libraries", problem.get()));
    }
    String remedy =
        "Use a QAIRT SDK that supports %s and this system, or name another of its folders with platform(...)."
            .formatted(payload.soc());
    return Optional.of(payload.libraries())
        .filter(files -> !files.isEmpty())
        .map(files -> present("libraries", files, remedy));
  }

  private Optional<String> whyNoLibraries(Payload payload) {
    if (sdk.isEmpty()) {
      return Optional.of(
          "The bundled libraries are for x86 alone. Download Qualcomm's QAIRT SDK, and give it to ./layerscope device-setup or in QNN_SDK_ROOT: it then both compiles the program and gives the device's libraries.");
    }
    Payload.Direct direct = payload.direct().orElse(null);
    if (direct != null && payload.engine() == Engine.GPU) {
      return Optional.of(
          "Direct mode runs on a DSP, and the program is for the GPU. Leave direct(...) out.");
    }
    if (direct != null && payload.engine() == Engine.HTP && !Files.exists(direct.tools())) {
      return Optional.of(
          "Direct mode takes libc++ from the Hexagon SDK's tools. Set HEXAGON_TOOLS_ROOT to their folder.");
    }
    return Optional.empty();
  }

  /** The command that makes a payload's files. */
  private static String setUp(Payload payload) {
    String flags =
        payload.direct().isPresent() && payload.engine() != Engine.GPU
            ? " --direct %s --soc %s"
                .formatted(payload.engine().name().toLowerCase(Locale.ROOT), payload.soc())
            : payload.engine() == Engine.LPAI
                ? " --lpai"
                : payload.platform().contains("oe-linux") ? " --embedded-linux" : "";
    return "./layerscope device-setup" + flags;
  }

  private static Check present(String subject, List<Path> files, String remedy) {
    List<String> absent =
        files.stream().filter(file -> !Files.isRegularFile(file)).map(Path::toString).toList();
    return absent.isEmpty()
        ? Check.ok(
            subject,
            files.stream().map(file -> String.valueOf(file.getFileName())).collect(joining(", ")))
        : Check.failed(subject, "There is no " + String.join(", ", absent) + ". " + remedy);
  }
}
