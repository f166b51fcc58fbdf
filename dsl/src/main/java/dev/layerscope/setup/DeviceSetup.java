package dev.layerscope.setup;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.check.Check;
import dev.layerscope.device.RunnerBuilds;
import dev.layerscope.device.Shell;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Log;
import dev.layerscope.io.process.Tool;
import dev.layerscope.session.Session;
import dev.layerscope.setup.SetupRequest.Folder;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Releases;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Fetches ExecuTorch at the interpreter's release, runs its own scripts, and keeps the result. */
public final class DeviceSetup {
  // ExecuTorch's own bounds. Some of its submodules do not configure with CMake 4.
  private static final String CMAKE = "cmake>=3.29,<4";
  private static final String SCRIPTS = "backends/qualcomm/scripts/";

  private final Session session;
  private final SetupRequest request;
  private final String release;
  private final RunnerBuilds builds;
  private final Path work;
  private final Path checkout;
  private final Path venv;

  /** A step, with the commands that it runs. {@code then} follows them. */
  private record Step(String title, Path folder, List<List<String>> commands, Io.Action then) {}

  public DeviceSetup(Session session, SetupRequest request) {
    this.session = session;
    this.request = request;
    release = Releases.of(session.toolchain().versions().getOrDefault("executorch", ""));
    builds = session.runnerBuilds();
    work = workIn(builds.folder()).resolve(release);
    checkout = work.resolve("executorch"); // Its build refuses any other name.
    venv = work.resolve("venv");
  }

  private static Path workIn(Path folder) {
    return folder.resolve("work");
  }

  public List<Check> prerequisites() {
    return new Prerequisites(session, request, release).check();
  }

  /** The variables and the steps, with commands as a shell would take them. */
  public List<String> plan() {
    var lines = new ArrayList<>(List.of("The commands run with these variables:"));
    variables().forEach((name, value) -> lines.add("   " + name + "=" + value));
    List<Step> steps = steps();
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      lines.add((i + 1) + ". " + step.title());
      if (!step.commands().isEmpty()) {
        lines.add("   " + Shell.words(List.of("cd", step.folder().toString())));
      }
      step.commands().forEach(command -> lines.add("   " + Shell.words(command)));
    }
    return lines;
  }

  /** Runs the steps. Earlier builds stay in use until the last step, so a failure loses nothing. */
  public void run(Consumer<String> progress) {
    Io.run(
        "set up the device's runner in " + builds.folder(),
        () -> {
          Files.createDirectories(work);
          try (var file = FileChannel.open(work.resolve("lock"), CREATE, WRITE);
              var lock = file.tryLock()) {
            if (lock == null) {
              throw new LayerscopeException(
                  "Another device-setup is at work in " + work + ". Wait for it to finish.");
            }
            List<Step> steps = steps();
            for (int i = 0; i < steps.size(); i++) {
              progress.accept("%s of %s. %s".formatted(i + 1, steps.size(), steps.get(i).title()));
              run(steps.get(i), progress);
            }
          }
        });
  }

  private void run(Step step, Consumer<String> progress) throws IOException {
    for (List<String> command : step.commands()) {
      Log log = session.installation().newLog("device-setup");
      progress.accept("   %s (log: %s)".formatted(Shell.words(command), log.file()));
      Tool.run(
          "Cannot finish the set-up. Fix the cause, and run it again. `%s` failed"
              .formatted(Shell.words(command)),
          command,
          variables(),
          step.folder(),
          log);
    }
    step.then().run();
  }

  private Map<String, String> variables() {
    var variables = new LinkedHashMap<String, String>();
    Stream.of(Folder.values())
        .filter(request::needs)
        .forEach(folder -> variables.put(folder.name(), request.path(folder).toString()));
    variables.put("PYTHON_EXECUTABLE", venv.resolve("bin/python").toString());
    // The scripts call a bare pip and python. The conda environment has the host's compiler.
    variables.put(
        "PATH",
        String.join(
            ":",
            venv.resolve("bin").toString(),
            session.installation().environment().resolve("bin").toString(),
            session.installation().variables().getOrDefault("PATH", "")));
    variables.put("CMAKE_GENERATOR", "Ninja");
    variables.put("GIT_TERMINAL_PROMPT", "0");
    return variables;
  }

  private List<Step> steps() {
    var steps = new ArrayList<>(List.of(fetching(), makingEnvironment(), building()));
    if (request.lpai()) {
      steps.add(
          new Step(
              "Sign LPAI's library, into the SDK. ExecuTorch's script answers yes to the signer's agreement.",
              checkout,
              List.of(
                  List.of(
                      "bash",
                      SCRIPTS + "sign_library.sh",
                      "--lpai_arch",
                      "v" + Chips.LPAI_VERSION)),
              () -> requireSigned(false)));
    }
    steps.add(
        new Step(
            "Keep the runner in %s, and use the SDK whenever QNN_SDK_ROOT is not set."
                .formatted(builds.folder()),
            work,
            List.of(),
            this::remember));
    return steps;
  }

  /** These commands can be repeated, so a fetch that was interrupted goes on. */
  private Step fetching() {
    String tag = "refs/tags/v" + release;
    List<String> git = List.of("git", "-C", "executorch");
    return new Step(
        "Fetch ExecuTorch " + release + ".",
        work,
        List.of(
            List.of("git", "init", "--quiet", "executorch"),
            join(git, "config", "remote.origin.url", request.source()),
            join(git, "fetch", "--depth", "1", "origin", tag + ":" + tag),
            join(git, "checkout", "--force", "--quiet", tag),
            join(git, "submodule", "update", "--init", "--recursive", "--force")),
        () -> {});
  }

  /**
   * The build needs PyTorch's code generator and ExecuTorch's table of chips. The new environment
   * reads the interpreter's packages for those, and takes all that the scripts install.
   */
  private Step makingEnvironment() {
    List<String> python = session.installation().python();
    String sharing =
        "import pathlib, sys, sysconfig; pathlib.Path(sysconfig.get_path(\"purelib\", \"venv\", {\"base\": sys.argv[1]}), \"shared.pth\").write_text(\"\\n\".join(filter(None, sys.path)))";
    return new Step(
        "Make a Python environment for the build.",
        work,
        List.of(
            join(python, "-m", "venv", venv.toString()),
            join(python, "-c", sharing, venv.toString()),
            List.of(
                venv.resolve("bin/python").toString(),
                "-m",
                "pip",
                "install",
                "--ignore-installed",
                CMAKE)),
        () -> {});
  }

  private Step building() {
    var command =
        Lists.newArrayList(
            "bash",
            SCRIPTS + "build.sh",
            "--skip_x86_64",
            "--release",
            "--job_number",
            Integer.toString(Runtime.getRuntime().availableProcessors()));
    if (request.embeddedLinux()) {
      command.add("--enable_linux_embedded");
    }
    request
        .direct()
        .ifPresent(
            engine ->
                command.addAll(
                    List.of(
                        "--build_direct_mode",
                        Integer.toString(RunnerBuilds.domainOf(engine)),
                        "--soc_model",
                        request.soc().map(Enum::name).orElse("SOC"))));
    return new Step(
        "Build the runner, which is the long step."
            + (request.isDirectOnLpai()
                ? " ExecuTorch's script also signs the DSP's libraries, into the SDK, and answers yes to the signer's agreement."
                : ""),
        checkout,
        List.of(command),
        () -> {
          if (request.isDirectOnLpai()) {
            requireSigned(true);
          }
        });
  }

  /** ExecuTorch's script ends with status 0 unless the last of its signatures fails. */
  private void requireSigned(boolean direct) {
    List<String> absent =
        RunnerBuilds.signed(request.path(Folder.QNN_SDK_ROOT), direct).stream()
            .filter(file -> !Files.isRegularFile(file))
            .map(Path::toString)
            .toList();
    if (!absent.isEmpty()) {
      throw new LayerscopeException(
          "The Hexagon SDK's signer did not write %s. Read the log above, and run the set-up again."
              .formatted(String.join(", ", absent)));
    }
  }

  private void remember() throws IOException {
    Path build = checkout.resolve(request.embeddedLinux() ? "build-oe-linux" : "build-android");
    builds.keep(build, !request.embeddedLinux());
    Engine direct = request.direct().orElse(null);
    if (direct != null) {
      builds.keepDirect(build, checkout.resolve("build-direct"), direct);
      link(builds.hexagonTools(), request.path(Folder.HEXAGON_TOOLS_ROOT));
    }
    link(builds.folder().resolve(Installation.SDK_LINK), request.path(Folder.QNN_SDK_ROOT));
  }

  private static void link(Path link, Path target) throws IOException {
    Path draft = link.resolveSibling(link.getFileName() + ".partial");
    Files.deleteIfExists(draft);
    Files.move(Files.createSymbolicLink(draft, target), link, ATOMIC_MOVE);
  }

  /** Deletes the builds, the sources and the links. The SDK itself stays. */
  public static void forget(Session session) {
    RunnerBuilds builds = session.runnerBuilds();
    Stream.of(
            builds.folder().resolve(Installation.SDK_LINK),
            builds.hexagonTools(),
            builds.forSystem(true),
            builds.forSystem(false),
            builds.forDirectMode(Engine.HTP),
            builds.forDirectMode(Engine.LPAI),
            workIn(builds.folder()))
        .filter(path -> Files.exists(path, LinkOption.NOFOLLOW_LINKS))
        .forEach(
            path ->
                Io.run(
                    "delete " + path,
                    () -> MoreFiles.deleteRecursively(path, RecursiveDeleteOption.ALLOW_INSECURE)));
  }

  private static List<String> join(List<String> start, String... words) {
    return Stream.concat(start.stream(), Stream.of(words)).toList();
  }
}
