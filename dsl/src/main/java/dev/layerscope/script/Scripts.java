package dev.layerscope.script;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.disk.Format;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.OneOp;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OutputFile;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.BuildMode;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.LoweringOptions;
import dev.layerscope.pipeline.LoweringRequest;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.samples.Input;
import dev.layerscope.worker.Worker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import tools.jackson.databind.node.ObjectNode;

/** Python scripts that need ExecuTorch and not Layerscope. The worker writes their text. */
public record Scripts(Worker worker, Cache cache) {
  private static final String SIGNATURE =
      "# Written by Layerscope, and replaced if it is written again.";

  /** The path of a program's script. A bad path fails now, and not after a long run. */
  public static Path requireWritable(String file) {
    Path script = Io.path(file).toAbsolutePath();
    if (!file.endsWith(".py")) {
      throw new LayerscopeException(
          "Cannot write a script to '" + file + "'. Give a name that ends in .py.");
    }
    requireOurs(script, besideProgram(script).toArray(Path[]::new));
    return script;
  }

  /** The files that go with a program's script. */
  public static List<Path> besideProgram(Path script) {
    return List.of(sibling(script, ".model.pt2"), sibling(script, ".calibration.npz"));
  }

  /** Refuses to replace files that Layerscope did not write, such as the model's own source. */
  private static void requireOurs(Path script, Path... beside) {
    String text = Files.isRegularFile(script) ? Io.readText(script) : "";
    Predicate<Path> isOurs =
        file ->
            text.startsWith(SIGNATURE) && (file.equals(script) || text.contains(checksum(file)));
    for (Path file : Lists.asList(script, beside)) {
      if (Files.exists(file) && !isOurs.test(file)) {
        throw new LayerscopeException(
            "Cannot write %s: it exists, and Layerscope did not write it. Choose another name, or delete it."
                .formatted(file));
      }
      output(file);
    }
  }

  @CanIgnoreReturnValue
  private static OutputFile output(Path file) {
    return OutputFile.of(file.toString(), Format.SCRIPT);
  }

  private static String checksum(Path file) {
    return Io.get("read " + file, () -> Digest.ofFile(file)).substring(0, 16);
  }

  private static Path sibling(Path script, String ending) {
    return script.resolveSibling(MoreFiles.getNameWithoutExtension(script) + ending);
  }

  /** Refuses a plan that no script can hold. */
  public static void requirePossible(Plan plan, Path script) {
    if (plan.model().quantized()
        || plan.model().isDynamic()
        || plan.model().code().isPresent()
        || plan.recipe().options().training().isPresent()
        || RecipeValues.of(plan.recipe().options()).hasFunctions()
        || new LoweringOptions(plan.target()).hasUsersCode()) {
      throw new LayerscopeException(
          "Cannot write %s: a script holds no dynamic axes, training, code of yours or model that is quantized already, and this program has one of those. program.writePte(file) writes the program itself."
              .formatted(script));
    }
  }

  /** Writes the script that builds a plan's program, with the model and the samples beside it. */
  public Path program(Plan plan, Path script) {
    ExportedModel model = plan.model();
    List<Sample> samples =
        plan.recipe().isQuantized() ? plan.calibration() : List.of(model.example());
    Plan forDevice = plan.with(new BuildMode(Environment.ARM, Optional.empty()));
    return write(
        "script",
        script,
        _ ->
            Json.object(
                "exported", model.folder().toString(),
                "samples", Lists.transform(samples, Sample::toJson),
                "names", Lists.transform(model.inputs(), Input::name),
                "title", plan.recipe() + " for " + plan.target(),
                "quantizer", plan.quantizerRequest(),
                "options", forDevice.loweringRequest(Plan.Purpose.PLAIN)));
  }

  /** Writes the script that lowers and runs one operator, with its tensors beside it. */
  public Path reproduction(
      BuildSpec spec, OneOp op, Optional<OneOp.Limit> limit, String finding, Path script) {
    requireOurs(script, sibling(script, ".npz"));
    return write(
        "reproduction",
        script,
        scratch ->
            Json.object(
                "op", toJson(op, scratch),
                "limit", limit,
                "finding", finding,
                "unsigned", spec.recipe().options().unsignedCodes(),
                "options",
                    LoweringRequest.of(
                        spec.recipe(), spec.target(), BuildMode.EMULATED, Plan.Purpose.PLAIN)));
  }

  private static ObjectNode toJson(OneOp op, Path scratch) {
    return Json.object(
        "call", op.call(),
        "operands", toJson(op.operands(), scratch),
        "results", op.results(),
        "several", op.several());
  }

  private static List<ObjectNode> toJson(List<OneOp.Argument> operands, Path scratch) {
    return operands.stream().map(operand -> operandToJson(operand, scratch)).toList();
  }

  private static ObjectNode operandToJson(OneOp.Argument operand, Path scratch) {
    return switch (operand) {
      case OneOp.Stored stored -> Json.object("stored", stored.tensor().toJson());
      case OneOp.Derived derived ->
          Json.object("call", derived.call(), "operands", toJson(derived.operands(), scratch));
      case OneOp.Computed computed -> {
        Path file =
            Io.get("write an operand", () -> Files.createTempFile(scratch, "operand", ".npy"));
        yield Json.object(
            "computed", computed.values().save(file.toString()).toString(),
            "encoding", computed.encoding(),
            "producer", computed.producer().map(op -> toJson(op, scratch)).orElse(null));
      }
    };
  }

  /** The files are made in the cache, so that a failure leaves the user's folder as it was. */
  private Path write(String function, Path script, Function<Path, ObjectNode> arguments) {
    try (Scratch.Folder draft = cache.newFolder();
        Scratch.Folder scratch = cache.newFolder()) {
      Path stem = draft.path().resolve(MoreFiles.getNameWithoutExtension(script));
      ObjectNode request = arguments.apply(scratch.path()).put("stem", stem.toString());
      String text = worker.call("Cannot write " + script, function, request).asString();
      List<Path> files = Io.get("list " + draft.path(), () -> Io.list(draft.path()));
      String checksums = files.stream().map(Scripts::checksum).collect(joining(" "));
      output(script)
          .writeText(SIGNATURE + "\n# The SHA-256 of its files begins: " + checksums + "\n" + text);
      for (Path file : files) {
        output(script.resolveSibling(file.getFileName())).copy(file);
      }
      return script;
    }
  }
}
