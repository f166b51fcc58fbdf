package dev.layerscope.bench;

import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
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
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope bench models}. docs/models.md describes it. */
@Command(
    name = "models",
    sortOptions = false,
    description = "Diagnoses and repairs stock pretrained models, and checks each result.",
    footer = "%nExit status: 0 if every check passes; or else 1.")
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
  private static final List<String> STREAMING = List.of("streaming_gru", "streaming_lstm");

  @Option(names = "--only", paramLabel = "NAME", split = ",", description = "Only these models.")
  List<String> only = new ArrayList<>();

  @Option(names = "--no-reports", description = "Leave out the tables of reports and of LPAI.")
  boolean noReports;

  @Option(names = "--no-repairs", description = "Leave out the table of repairs.")
  boolean noRepairs;

  @Option(names = "--verbose", description = "Print every report.")
  boolean verbose;

  @Override
  public Integer call() {
    List<String> all = Stream.concat(MODELS.stream(), STREAMING.stream()).toList();
    if (!all.containsAll(only)) {
      throw new LayerscopeException(
          "--only %s has a name that is no model's. It takes some of %s."
              .formatted(String.join(",", only), String.join(", ", all)));
    }
    Layerscope.onProgress(_ -> {});
    List<String> asked = only.isEmpty() ? all : only;
    List<String> names = asked.stream().filter(MODELS::contains).toList();
    boolean lpaiPasses = noReports || onLpai(asked.stream().filter(STREAMING::contains).toList());
    try (var sources = Unpacked.of("models", "inputs.py", "pretrained.py", "speech.npy")) {
      boolean reportsPass = noReports || names.isEmpty() || reports(names, sources.folder());
      boolean repairsPass = noRepairs || names.isEmpty() || repairs(names, sources.folder());
      return lpaiPasses && reportsPass && repairsPass ? 0 : 1;
    }
  }

  private boolean onLpai(List<String> names) {
    if (names.isEmpty()) {
      return true;
    }
    List<ModelResult> results = names.stream().map(name -> LpaiResult.of(name, verbose)).toList();
    System.out.println(LpaiResult.HEADING);
    results.forEach(System.out::println);
    System.out.println();
    return results.stream().allMatch(result -> result.failures().isEmpty());
  }

  private boolean reports(List<String> names, Path folder) {
    var results = new ArrayList<ModelResult>();
    System.out.println(ModelResult.HEADING);
    for (String name : names) {
      Exported model = source(name, folder).export();
      for (Recipe recipe : List.of(Recipe.A8W8, Recipe.A16W8)) {
        results.add(judge(name, model, recipe, folder));
        System.out.println(results.getLast());
      }
    }
    long passed = results.stream().filter(result -> result.failures().isEmpty()).count();
    System.out.println("\n" + passed + " of " + results.size() + " reports pass every check.\n");
    return passed == results.size();
  }

  private boolean repairs(List<String> names, Path folder) {
    var results = new ArrayList<RepairResult>();
    System.out.println(RepairResult.HEADING);
    for (String name : names) {
      Exported model = source(name, folder).uncached().export();
      results.add(RepairResult.of(name, recipe -> compare(model, recipe), verbose));
      System.out.println(results.getLast());
    }
    System.out.println("\n" + RepairResult.summary(results));
    List<String> failures = RepairResult.failures(results);
    failures.forEach(line -> System.out.println("FAILED. " + line));
    return failures.isEmpty();
  }

  private static Model source(String name, Path folder) {
    return Layerscope.model(folder.resolve("pretrained.py") + ":" + name);
  }

  private Report compare(Exported model, Recipe recipe) {
    Program program = model.quantize(recipe).lower(Layerscope.htp(Soc.SM8850));
    Report report = program.run(Layerscope.emulator()).compare();
    if (verbose) {
      System.out.println("\n" + report + "\n");
    }
    return report;
  }

  private ModelResult judge(String name, Exported model, Recipe recipe, Path folder) {
    try {
      return ModelResult.of(
          name,
          recipe,
          tried -> compare(model, tried),
          finding -> PythonScripts.reproduces(finding, folder));
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      return new ModelResult(
          List.of(name, recipe.precision()), List.of("No report: " + failure.getMessage()));
    }
  }
}
