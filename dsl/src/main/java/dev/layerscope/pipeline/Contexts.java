package dev.layerscope.pipeline;

import com.google.common.base.Joiner;
import com.google.common.io.MoreFiles;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Holds;
import dev.layerscope.cache.Scratch;
import dev.layerscope.executorch.InputList;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Tool;
import dev.layerscope.samples.Input;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Worker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** QNN's context binaries, through ExecuTorch's adaptor and through the tools of the full SDK. */
public record Contexts(Worker worker, Installation installation, Cache cache) {
  private static final String HOST = "x86_64-linux-clang";
  private static final String UTILITY = "qnn-context-binary-utility";
  private static final List<String> GENERATORS =
      List.of("qnn-pytorch-converter", "qnn-model-lib-generator", "qnn-context-binary-generator");

  /** An input or an output of one of a binary's graphs. The scale is 0 if it is not quantized. */
  public record Port(
      String graph,
      String role,
      String name,
      String type,
      List<Long> shape,
      double scale,
      long zeroPoint,
      long bytes) {}

  /** A file for each partition of a .pte. */
  public List<Path> extract(Path program) {
    return keptFiles(
        folder -> {
          ObjectNode arguments =
              Json.object("program", program.toString(), "folder", folder.toString());
          JsonNode names = worker.call("Cannot extract the context binaries", "extract", arguments);
          return Json.list(names, name -> folder.resolve(name.asString()));
        });
  }

  /** Files in a new folder, which stays for as long as one of these paths is reachable. */
  private List<Path> keptFiles(Function<Path, List<Path>> write) {
    return Holds.during(
        () -> {
          List<Path> files = cache.inHeldFolder(write);
          files.forEach(Holds::keepFor);
          return files;
        });
  }

  public List<Port> ports(Path context, Soc soc) {
    String failure = "Cannot read " + context.getFileName() + " as a context binary";
    JsonNode ports =
        worker.call(failure, "tensors", Json.object("context", context.toString(), "soc", soc));
    return Json.list(ports, port -> Json.MAPPER.treeToValue(port, Port.class));
  }

  /** A .pte that runs one graph of a binary. */
  public Path program(Path context, Soc soc, String graph) {
    Function<Path, List<Path>> write =
        folder -> {
          Path program = folder.resolve(MoreFiles.getNameWithoutExtension(context) + ".pte");
          ObjectNode arguments =
              Json.object("context", context.toString(), "soc", soc, "graph", graph);
          arguments.put("program", program.toString());
          worker.call("Cannot load " + context.getFileName(), "load", arguments);
          return List.of(program);
        };
    return keptFiles(write).getFirst();
  }

  public boolean hasUtility() {
    return Files.isRegularFile(tool(UTILITY));
  }

  /** What the SDK's own utility makes of a binary. */
  public JsonNode inspect(Path context) {
    try (Scratch.Folder folder = cache.newFolder()) {
      Path json = folder.path().resolve("context.json");
      run(
          folder.path(),
          UTILITY,
          List.of("--context_binary", context.toString(), "--json_file", json.toString()));
      return Io.interpreting(
          () -> Json.read(json),
          failure ->
              new LayerscopeException(
                  UTILITY + " wrote no JSON (" + failure + "). Use the SDK that made the binary."));
    }
  }

  /** Fails, before any slow work, unless the SDK can {@link #generate}. */
  public void requireGenerators() {
    List<String> missing =
        Stream.concat(GENERATORS.stream().map(this::tool), Stream.of(setUp()))
            .filter(file -> !Files.isRegularFile(file))
            .map(file -> String.valueOf(file.getFileName()))
            .toList();
    if (!missing.isEmpty() || !installation.variables().containsKey("ANDROID_NDK_ROOT")) {
      throw new LayerscopeException(
          "Cannot generate a context binary with Qualcomm's converter: %s. Set QNN_SDK_ROOT to a full QAIRT SDK, and ANDROID_NDK_ROOT; or take program.contexts(), which ExecuTorch compiles."
              .formatted(
                  missing.isEmpty()
                      ? "ANDROID_NDK_ROOT is not set"
                      : "the SDK has no " + String.join(", ", missing)));
    }
  }

  /**
   * A binary for HTP from the SDK's converter, which quantizes on {@code calibration} if there is
   * any.
   */
  public Path generate(ExportedModel model, List<Sample> calibration) {
    return keptFiles(folder -> List.of(generate(model, calibration, folder))).getFirst();
  }

  private Path generate(ExportedModel model, List<Sample> calibration, Path folder) {
    worker.call(
        "Cannot trace the model",
        "torchscript",
        Json.object(
            "exported", model.folder().toString(),
            "example", model.example().toJson(),
            "file", folder.resolve("model.pt").toString()));
    var converting = new ArrayList<>(List.of("-i", "model.pt"));
    for (Input input : model.inputs()) {
      converting.addAll(List.of("-d", input.name(), Joiner.on(',').join(input.type().shape())));
    }
    if (!calibration.isEmpty()) {
      Io.run(
          "write the samples",
          () -> InputList.write(folder.resolve(InputList.FILE), "", calibration));
      converting.addAll(List.of("--input_list", InputList.FILE));
    }
    converting.addAll(List.of("--preserve_io", "-o", "model.cpp"));
    run(folder, GENERATORS.get(0), converting);
    var building =
        new ArrayList<>(List.of("-c", "model.cpp", "-t", HOST, "-l", "model", "-o", "libs"));
    if (Files.exists(folder.resolve("model.bin"))) {
      building.addAll(List.of("-b", "model.bin")); // the weights
    }
    run(folder, GENERATORS.get(1), building);
    String backend = installation.sdk().libraries().resolve("libQnnHtp.so").toString();
    var generating = new ArrayList<>(List.of("--model", "libs/" + HOST + "/libmodel.so"));
    generating.addAll(
        List.of("--backend", backend, "--binary_file", "context", "--output_dir", "."));
    run(folder, GENERATORS.get(2), generating);
    return Io.existingFile(folder.resolve("context.bin").toString(), "generated");
  }

  private void run(Path folder, String name, List<String> arguments) {
    var command = new ArrayList<String>();
    if (!name.equals(UTILITY)) {
      // The converters are Python programs, whose paths the SDK's script sets.
      String script = "words=(\"$@\"); set --; source \"$0\" && exec \"${words[@]}\"";
      command.addAll(List.of("bash", "-c", script, setUp().toString()));
    }
    command.add(tool(name).toString());
    command.addAll(arguments);
    var variables = new HashMap<>(installation.qnnVariables());
    Optional.ofNullable(installation.variables().get("ANDROID_NDK_ROOT"))
        .ifPresent(ndk -> variables.put("ANDROID_NDK_ROOT", ndk));
    Tool.run(name + " failed", command, variables, folder, installation.newLog("sdk"));
  }

  private Path tool(String name) {
    return installation.sdk().root().resolve("bin").resolve(HOST).resolve(name);
  }

  private Path setUp() {
    return installation.sdk().root().resolve("bin/envsetup.sh");
  }
}
