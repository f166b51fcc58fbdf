package dev.layerscope.setup;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.check.Check;
import dev.layerscope.executorch.Chips;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Tool;
import dev.layerscope.session.Session;
import dev.layerscope.setup.SetupRequest.Folder;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Releases;
import dev.layerscope.worker.Sdk;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks all that a build needs, so that it does not fail after many minutes. */
record Prerequisites(Session session, SetupRequest request, String release) {
  private static final long NEEDED_BYTES = 10_000_000_000L;
  // ExecuTorch's scripts do not quote their paths, not even in `rm -rf`.
  private static final Pattern UNSAFE_IN_PATHS = Pattern.compile("[\\s*?\\[;]");
  private static final Pattern NDK_REVISION = Pattern.compile("Pkg\\.Revision *= *(\\d+)");
  private static final String VERIFIED_NDK = "26";
  private static final String FIRST_HEXAGON_SDK_FOR_V81 = "6.4";

  List<Check> check() {
    var checks = new ArrayList<Check>();
    Stream.of(Folder.values())
        .filter(request::needs)
        .map(folder -> Check.orFailed(folder.title, () -> folder(folder)))
        .forEach(checks::add);
    if (!checks.getFirst().hasFailed()) {
      checks.add(Check.of("SDK and ExecuTorch", this::pair));
    }
    if (request.direct().isPresent()) {
      checks.add(Check.of("direct mode", this::directMode));
    }
    checks.add(Check.of("build folder", this::buildFolder));
    checks.add(Check.of("Python", this::python));
    checks.add(Check.of("ExecuTorch's sources", this::sources));
    return checks;
  }

  private Check folder(Folder folder) {
    Path path = request.folders().get(folder);
    if (path == null) {
      String version =
          Releases.sdkFor(release)
              .filter(_ -> folder == Folder.QNN_SDK_ROOT)
              .map(sdk -> " ExecuTorch %s is tested with QAIRT %s.".formatted(release, sdk))
              .orElse("");
      return Check.failed(
          folder.title,
          "None is named. Give its folder with %s, or in %s.%s"
              .formatted(folder.option, folder, version));
    }
    requireSafe(path, " Give a link to it instead.");
    List<String> absent =
        contents(folder).filter(name -> !Files.exists(path.resolve(name))).toList();
    if (!absent.isEmpty()) {
      return Check.failed(
          folder.title,
          (Files.isDirectory(path)
                  ? "%s has no %s.".formatted(path, String.join(", ", absent))
                  : path + " is not a folder.")
              + " Give the unpacked %s with %s.".formatted(folder.title, folder.option));
    }
    return warning(folder, path)
        .map(found -> new Check(folder.title, Check.Status.WARNING, found))
        .orElse(Check.ok(folder.title, path.toString()));
  }

  private static void requireSafe(Path path, String remedy) {
    if (UNSAFE_IN_PATHS.matcher(path.toString()).find()) {
      throw new LayerscopeException(
          "ExecuTorch's scripts cannot take the path %s, which has a space or one of *?[; in it.%s"
              .formatted(path, remedy));
    }
  }

  /** The files of a folder that the build reads. */
  private Stream<String> contents(Folder folder) {
    String lpai = "lib/lpai-v" + Chips.LPAI_VERSION + "/unsigned/";
    Optional<String> htp = request.soc().map(soc -> "v" + Chips.htpVersion(soc));
    return switch (folder) {
      case QNN_SDK_ROOT ->
          Stream.of(
                  Stream.of("include/QNN/QnnInterface.h", "lib/x86_64-linux-clang/libQnnHtp.so"),
                  onlyIf(!request.embeddedLinux(), "lib/aarch64-android/libQnnHtp.so"),
                  onlyIf(request.lpai(), lpai + "libQnnLpaiSkel.so"),
                  onlyIf(request.isDirectOnLpai(), lpai + "libQnnLpai.so"),
                  htp.stream().map("lib/hexagon-%s/unsigned"::formatted))
              .flatMap(names -> names);
      case ANDROID_NDK_ROOT ->
          Stream.of(
              "source.properties",
              "build/cmake/android.toolchain.cmake",
              "toolchains/llvm/prebuilt/linux-x86_64");
      case HEXAGON_SDK_ROOT ->
          Stream.concat(
              onlyIf(request.signs(), "tools/elfsigner/elfsigner.py"),
              onlyIf(
                  request.direct().isPresent(),
                  "build/cmake/hexagon_toolchain.cmake",
                  "ipc/fastrpc/qaic/Ubuntu/qaic"));
      case HEXAGON_TOOLS_ROOT ->
          htp.stream().map("Tools/target/hexagon/lib/%s/G0/pic/libc++.so.1"::formatted);
      case TOOLCHAIN_ROOT_HOST -> Stream.of("usr/bin/aarch64-oe-linux/aarch64-oe-linux-g++");
      case TOOLCHAIN_ROOT_TARGET -> Stream.of("usr/include");
    };
  }

  private static Stream<String> onlyIf(boolean needed, String... names) {
    return needed ? Stream.of(names) : Stream.empty();
  }

  private Optional<String> warning(Folder folder, Path path) {
    if (folder == Folder.ANDROID_NDK_ROOT) {
      return NDK_REVISION
          .matcher(Io.readText(path.resolve("source.properties")))
          .results()
          .map(found -> found.group(1))
          .filter(major -> !major.equals(VERIFIED_NDK))
          .map(
              major ->
                  "%s is NDK %s, and ExecuTorch verifies its build with 26c."
                      .formatted(path, major))
          .findFirst();
    }
    // Its installer names the folder for the version.
    String name = String.valueOf(path.getFileName());
    boolean forV81 =
        request.signs() || request.soc().filter(soc -> Chips.htpVersion(soc) >= 81).isPresent();
    return Optional.of(
            "%s seems older than %s, which Hexagon V81 needs."
                .formatted(path, FIRST_HEXAGON_SDK_FOR_V81))
        .filter(_ -> folder == Folder.HEXAGON_SDK_ROOT && forV81 && name.matches("\\d+\\.[\\d.]+"))
        .filter(_ -> Sdk.compareVersions(name, FIRST_HEXAGON_SDK_FOR_V81) < 0);
  }

  private String pair() {
    Path root = request.path(Folder.QNN_SDK_ROOT);
    var sdk = new Sdk(root, false);
    Session own = session.withSdk(sdk);
    own.sdkCheck().requireHtp();
    if (request.signs()) {
      Target lpai = Target.of(Backend.LPAI, Soc.SM8850);
      sdk.check(lpai);
      own.sdkCheck().requireKnown(lpai);
      Io.requireWritable(root.resolve("lib/lpai-v" + Chips.LPAI_VERSION + "/signed/library"));
    }
    return "ExecuTorch %s works with QAIRT %s"
        .formatted(release, own.toolchain().versions().get("qnn"));
  }

  private String directMode() {
    if (request.embeddedLinux()) {
      throw new LayerscopeException(
          "ExecuTorch builds direct mode only for Android. Leave --direct or --embedded-linux out.");
    }
    Soc soc =
        request
            .soc()
            .orElseThrow(
                () ->
                    new LayerscopeException(
                        "A build for direct mode is for one chip. Name it, as in --soc SM8850."));
    session.sdkCheck().requireChip(soc);
    return Target.of(request.isDirectOnLpai() ? Backend.LPAI : Backend.HTP, soc).toString();
  }

  private String buildFolder() {
    Path folder = session.installation().deviceSetup();
    String remedy = " Set LAYERSCOPE_DEVICE_SETUP to another folder.";
    requireSafe(folder, remedy);
    Io.requireWritable(folder.resolve(Installation.SDK_LINK + ".partial"));
    Path existing =
        Stream.iterate(folder, Path::getParent).filter(Files::exists).findFirst().orElseThrow();
    long free = existing.toFile().getUsableSpace();
    if (free < NEEDED_BYTES) {
      throw new LayerscopeException(
          "%s has %s free, and %s are set aside for the sources and the build.%s"
              .formatted(
                  existing, Numbers.megabytes(free), Numbers.megabytes(NEEDED_BYTES), remedy));
    }
    return folder.toString();
  }

  private String python() {
    var command = new ArrayList<>(session.installation().python());
    command.addAll(List.of("-c", "import ensurepip, venv, torchgen, yaml"));
    run(
        "The interpreter lacks what the build's environment is made from (on Debian, install python3-venv)",
        command);
    return command.getFirst();
  }

  private String sources() {
    String tag = "v" + release;
    run(
        "Cannot find ExecuTorch's tag %s in %s. Check the network, or name a mirror with --source; git ls-remote failed"
            .formatted(tag, request.source()),
        List.of("git", "ls-remote", "--exit-code", "--", request.source(), "refs/tags/" + tag));
    return tag + " in " + request.source();
  }

  private void run(String failure, List<String> command) {
    Installation tools = session.installation();
    Tool.run(
        failure,
        command,
        Map.of("GIT_TERMINAL_PROMPT", "0"),
        tools.home(),
        tools.newLog("device-setup"));
  }
}
