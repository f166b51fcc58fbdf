package dev.layerscope.toolchain;

import com.google.common.collect.Streams;
import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.Environment;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** What a recipe and a target ask of a lowering, checked and in the worker's terms. */
public final class Demands {
  private static final String X86 = "x86_64-linux-clang";

  private Demands() {}

  /** Whether the target has an option, whatever its arguments. */
  public static boolean has(Target target, String kind) {
    return !all(target, kind).isEmpty()
        || (kind.equals("onlinePrepare") && target.backend() == Backend.GPU);
  }

  private static List<List<Object>> all(Target target, String kind) {
    return target.options().stream()
        .filter(option -> option.kind().equals(kind))
        .map(Lowering::arguments)
        .toList();
  }

  /** Whether activations are in half precision on the NPU. */
  public static boolean isHalf(Recipe recipe) {
    return recipe.precision().startsWith(Recipe.FP16.precision());
  }

  /** The Python functions of the user's that a recipe calls. */
  public static List<String> functions(Recipe recipe) {
    RecipeOptions options = recipe.options();
    return Streams.concat(
            options.annotations().stream(),
            options.quantizer().stream(),
            options.training().flatMap(RecipeOptions.Training::function).stream())
        .toList();
  }

  /**
   * Whether a lowering runs or loads code of the user's, whose content tells nothing of what it
   * reads.
   */
  public static boolean hasUsersCode(Target target) {
    return has(target, "opPackage")
        || all(target, "pass").stream().anyMatch(pass -> pass.getFirst().toString().contains(":"));
  }

  /** {@code file.py:name}, with the file's whole path. The file must exist. */
  public static String located(String reference) {
    int colon = reference.lastIndexOf(':');
    return colon < 0
        ? reference
        : Io.existingFile(reference.substring(0, colon), "Python") + reference.substring(colon);
  }

  /** Refuses what ExecuTorch would fail on much later, or silently ignore. */
  public static void check(Recipe recipe, Target target) {
    if (target.backend() == Backend.LPAI && isHalf(recipe)) {
      throw new LayerscopeException(
          "LPAI has no fp16. Use A8W8 or A16W8, or lower for htp(" + target.soc() + ").");
    }
    if (target.backend() == Backend.GPU && recipe.isQuantized()) {
      throw new LayerscopeException(
          "ExecuTorch has no quantizer for the GPU, so it cannot take " + recipe + ". Use FP16.");
    }
    if (has(target, "integerIo") && isHalf(recipe)) {
      throw new LayerscopeException(
          "integerIo() needs quantized activations, and "
              + recipe
              + " has none. Use A8W8 or A16W8.");
    }
    Stream.concat(
            Stream.of(recipe.options()),
            recipe.options().parts().stream().map(RecipeOptions.Part::options))
        .map(RecipeOptions::precision)
        .filter(
            precision ->
                recipe.options().training().isPresent() && precision.matches("16a16w|8a4w|16a2w"))
        .findFirst()
        .ifPresent(
            precision -> {
              throw new LayerscopeException(
                  "ExecuTorch cannot train at "
                      + precision
                      + ". Use A8W8, A16W8, A16W4 or FP16W8, or do not train.");
            });
    if (recipe.options().training().isPresent()
        && recipe.options().observer().equals(Optional.of(Observer.HISTOGRAM))) {
      throw new LayerscopeException(
          "ExecuTorch cannot train with a histogram. Keep the moving average, or take MIN_MAX, which sets the ranges after training.");
    }
    var _ = of(target, Environment.X86);
  }

  static ObjectNode of(Target target, Environment environment) {
    ObjectNode choices = Json.object();
    Stream.of("linearAsConv", "integerIo", "onlinePrepare", "sharedBuffers")
        .filter(kind -> has(target, kind))
        .forEach(kind -> choices.put(kind, true));
    Stream.of("split", "performance")
        .forEach(
            kind ->
                all(target, kind)
                    .forEach(arguments -> choices.set(kind, Json.tree(arguments.getFirst()))));
    var passes = new LinkedHashMap<String, ArrayNode>();
    for (Lowering option : target.options()) {
      List<Object> arguments = option.arguments();
      if (option.kind().matches("pass|withoutPass")) {
        ArrayNode pass =
            passes.computeIfAbsent(
                located(arguments.getFirst().toString()),
                name ->
                    choices.withArray("passes").addArray().add(name).add(true).add(Json.object()));
        pass.set(1, option.kind().equals("pass"));
        if (arguments.size() > 1) {
          ((ObjectNode) pass.get(2)).set(arguments.get(1).toString(), Json.tree(arguments.get(2)));
        }
      }
    }
    for (List<Object> arguments : all(target, "opPackage")) {
      Path folder = folder(arguments);
      ArrayNode packages = choices.withArray("opPackages");
      packages.add(opPackage(arguments, library(folder, X86).toString(), "CPU", "X86_64"));
      if (environment != Environment.X86) {
        packages.add(opPackage(arguments, onDevice(folder, "CPU"), "CPU", "AARCH64_ANDROID"));
        packages.add(opPackage(arguments, onDevice(folder, "HTP"), "HTP", "AARCH64_ANDROID"));
      }
    }
    return choices;
  }

  /** The libraries of the target's op packages that a device needs, by their names there. */
  public static SortedMap<String, Path> deviceLibraries(Target target) {
    var libraries = new TreeMap<String, Path>();
    for (List<Object> arguments : all(target, "opPackage")) {
      Path folder = folder(arguments);
      libraries.put(onDevice(folder, "CPU"), library(folder, "aarch64-android"));
      libraries.put(
          onDevice(folder, "HTP"), library(folder, "hexagon-v" + Chips.htpVersion(target.soc())));
    }
    return libraries;
  }

  private static ObjectNode opPackage(
      List<Object> arguments, String library, String target, String platform) {
    return Json.object(
        "name",
        String.valueOf(folder(arguments).getFileName()),
        "operator",
        arguments.get(1),
        "type",
        arguments.get(2),
        "library",
        library,
        "target",
        target,
        "platform",
        platform);
  }

  private static Path folder(List<Object> arguments) {
    return Io.path(arguments.getFirst().toString()).toAbsolutePath().normalize();
  }

  /** Each build has the same name, and a device gets two. */
  private static String onDevice(Path folder, String target) {
    return "libQnn" + folder.getFileName() + "_" + target + ".so";
  }

  private static Path library(Path folder, String platform) {
    Path library = folder.resolve("build/%s/libQnn%s.so".formatted(platform, folder.getFileName()));
    if (!Files.isRegularFile(library)) {
      throw new LayerscopeException(
          "The op package has no %s. Build it with its Makefile, which needs the QAIRT SDK and, for a device, the Hexagon SDK and the NDK."
              .formatted(library));
    }
    return library;
  }
}
