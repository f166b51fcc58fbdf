package dev.layerscope.bench;

import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Program;
import dev.layerscope.Report;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.io.Cancellation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope bench models}. docs/models.md describes it. */
@Command(
    name = "models",
    sortOptions = false,
    description = "Diagnoses stock pretrained models, and checks each report and its first fix.",
    footer = "%nExit status: 0 if every report passes every check; or else 1.")
final class ModelsCommand implements Callable<Integer> {
  private static final List<String> MODELS =
      List.of(
          "distilbert",
          "minilm",
          "bert_ner",
          "gpt2",
          "smollm2",
          "resnet18",
          "resnet50",
          "dinov2",
          "detr",
          "whisper_encoder",
          "wav2vec2",
          "mobilenet_v3");

  @Option(names = "--only", paramLabel = "NAME", split = ",", description = "Only these models.")
  List<String> only = new ArrayList<>();

  @Option(names = "--verbose", description = "Print every report.")
  boolean verbose;

  @Override
  public Integer call() {
    if (!MODELS.containsAll(only)) {
      throw new LayerscopeException(
          "--only %s has a name that is no model's. It takes some of %s."
              .formatted(String.join(",", only), String.join(", ", MODELS)));
    }
    Layerscope.onProgress(_ -> {});
    var results = new ArrayList<ModelResult>();
    System.out.println(ModelResult.HEADING);
    try (var sources = Unpacked.of("models", "inputs.py", "pretrained.py", "speech.npy")) {
      for (String name : only.isEmpty() ? MODELS : only) {
        Exported model =
            Layerscope.model(sources.folder().resolve("pretrained.py") + ":" + name).export();
        for (Recipe recipe : List.of(Recipe.A8W8, Recipe.A16W8)) {
          results.add(judge(name, model, recipe, sources.folder()));
          System.out.println(results.getLast());
        }
      }
    }
    long passed = results.stream().filter(result -> result.failures().isEmpty()).count();
    System.out.println("\n" + passed + " of " + results.size() + " reports pass every check.");
    return passed == results.size() ? 0 : 1;
  }

  private ModelResult judge(String name, Exported model, Recipe recipe, Path folder) {
    Function<Recipe, Report> compare =
        tried -> {
          Program program = model.quantize(tried).lower(Layerscope.htp(Soc.SM8850));
          Report report = program.run(Layerscope.emulator()).compare();
          if (verbose) {
            System.out.println("\n" + report + "\n");
          }
          return report;
        };
    try {
      return ModelResult.of(
          name, recipe, compare, finding -> PythonScripts.reproduces(finding, folder));
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      return new ModelResult(
          List.of(name, recipe.precision()), List.of("No report: " + failure.getMessage()));
    }
  }
}
