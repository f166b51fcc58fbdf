package dev.layerscope.pipeline;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Performance;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.Environment;
import dev.layerscope.io.Io;
import dev.layerscope.options.LoweringKind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A target's options for its lowering, by kind. */
public record LoweringOptions(Target target) {
  private static final String X86 = "x86_64-linux-clang";

  /** A custom operator, and the folder of the package that implements it. */
  private record OpPackage(Path folder, String operator, String type) {
    /** Each build of a package has the same file name, and a device needs two of them. */
    String onDevice(String processor) {
      return "libQnn" + folder.getFileName() + "_" + processor + ".so";
    }

    Path library(String platform) {
      Path library =
          folder.resolve("build/%s/libQnn%s.so".formatted(platform, folder.getFileName()));
      if (!Files.isRegularFile(library)) {
        throw new LayerscopeException(
            "The op package has no %s. Build it with its Makefile, which needs the QAIRT SDK and, for a device, the Hexagon SDK and the NDK."
                .formatted(library));
      }
      return library;
    }

    Stream<LoweringRequest.OpPackage> builds(Environment environment) {
      var onHost = build(library(X86).toString(), "CPU", "X86_64");
      return environment == Environment.X86
          ? Stream.of(onHost)
          : Stream.of(
              onHost,
              build(onDevice("CPU"), "CPU", "AARCH64_ANDROID"),
              build(onDevice("HTP"), "HTP", "AARCH64_ANDROID"));
    }

    private LoweringRequest.OpPackage build(String library, String processor, String platform) {
      return new LoweringRequest.OpPackage(
          String.valueOf(folder.getFileName()), operator, type, library, processor, platform);
    }
  }

  /** Whether an option is set. The GPU implies online prepare: it compiles on the device. */
  public boolean has(LoweringKind kind) {
    return arguments(kind).findAny().isPresent()
        || (kind == LoweringKind.ONLINE_PREPARE && target.backend() == Backend.GPU);
  }

  /** Whether lowering runs or loads code of the user's. */
  public boolean hasUsersCode() {
    return has(LoweringKind.OP_PACKAGE) || !usersPasses().isEmpty();
  }

  /** The {@code file.py:name} of each pass that is the user's own. */
  public List<String> usersPasses() {
    return arguments(LoweringKind.PASS)
        .map(pass -> pass.getFirst().toString())
        .filter(name -> name.contains(":"))
        .toList();
  }

  /** The libraries of op packages that a device needs, by their names there. */
  public SortedMap<String, Path> deviceLibraries() {
    var libraries = new TreeMap<String, Path>();
    opPackages()
        .forEach(
            one -> {
              libraries.put(one.onDevice("CPU"), one.library("aarch64-android"));
              libraries.put(
                  one.onDevice("HTP"), one.library("hexagon-v" + Chips.htpVersion(target.soc())));
            });
    return libraries;
  }

  /** Fails if a file that the options name is missing. */
  LoweringRequest.Choices choices(Environment environment) {
    return new LoweringRequest.Choices(
        has(LoweringKind.LINEAR_AS_CONV),
        has(LoweringKind.INTEGER_IO),
        has(LoweringKind.ONLINE_PREPARE),
        has(LoweringKind.SHARED_BUFFERS),
        has(LoweringKind.SHARED_WEIGHTS),
        arguments(LoweringKind.SPLIT).map(parts -> (Integer) parts.getFirst()).findAny(),
        arguments(LoweringKind.PERFORMANCE)
            .map(mode -> Performance.valueOf((String) mode.getFirst()))
            .findAny(),
        passes(),
        opPackages().flatMap(one -> one.builds(environment)).toList());
  }

  /** The options for one pass add up, and the last says whether it is on. */
  private List<LoweringRequest.Pass> passes() {
    var passes = new LinkedHashMap<String, LoweringRequest.Pass>();
    for (Lowering option : target.options()) {
      LoweringKind kind = LoweringKind.of(option.kind());
      List<Object> arguments = option.arguments();
      if (kind == LoweringKind.PASS || kind == LoweringKind.WITHOUT_PASS) {
        String name = Io.existingFunction((String) arguments.getFirst());
        var settings =
            new LinkedHashMap<>(passes.containsKey(name) ? passes.get(name).settings() : Map.of());
        if (arguments.size() > 1) {
          settings.put((String) arguments.get(1), arguments.get(2));
        }
        passes.put(name, new LoweringRequest.Pass(name, kind == LoweringKind.PASS, settings));
      }
    }
    return List.copyOf(passes.values());
  }

  private Stream<OpPackage> opPackages() {
    return arguments(LoweringKind.OP_PACKAGE)
        .map(
            given ->
                new OpPackage(
                    Io.path((String) given.getFirst()).toAbsolutePath().normalize(),
                    (String) given.get(1),
                    (String) given.get(2)));
  }

  private Stream<List<Object>> arguments(LoweringKind kind) {
    return target.options().stream()
        .filter(option -> LoweringKind.of(option.kind()) == kind)
        .map(Lowering::arguments);
  }
}
