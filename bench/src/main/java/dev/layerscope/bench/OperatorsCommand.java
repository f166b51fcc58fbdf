package dev.layerscope.bench;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Program;
import dev.layerscope.Report;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.io.Io;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope bench ops}. docs/benchmark.md describes it. */
@Command(
    name = "ops",
    sortOptions = false,
    description = "Runs the operator models of ExecuTorch's QNN tests, and reproduces every alarm.",
    footer =
        "%nExit status: 0 if 100 models get a report, with no crash, no unmatched tensor and no alarm that is not reproduced; or else 1.")
final class OperatorsCommand implements Callable<Integer> {
  private static final int LEAST_MODELS = 100;
  private static final Goal NO_ALARM_IS_HARMLESS = Layerscope.atLeast(200);
  private static final List<Recipe> RECIPES = List.of(Recipe.A8W8, Recipe.A16W8);

  @Option(
      names = "--only",
      paramLabel = "NAME",
      split = ",",
      description = "Only these models, however few.")
  List<String> only = new ArrayList<>();

  @Override
  public Integer call() {
    Layerscope.onProgress(_ -> {});
    try (var sources = Unpacked.of("operators", "catalog.py", "suspects.py")) {
      Path folder = sources.folder();
      List<String> arguments = Lists.asList(folder.toString(), only.toArray(String[]::new));
      PythonScripts.run(folder.resolve("catalog.py"), arguments);
      List<String> models =
          Io.get("list " + folder, () -> Io.list(folder)).stream()
              .filter(file -> file.toString().endsWith(".pt2"))
              .map(MoreFiles::getNameWithoutExtension)
              .toList();
      if (!models.containsAll(only)) {
        throw new LayerscopeException(
            "--only %s has a name that is no model's. Name classes of ExecuTorch's backends/qualcomm/tests/models.py, such as Conv2dSingle."
                .formatted(String.join(",", only)));
      }
      var verdicts = new ArrayList<Verdict>();
      for (String name : models) {
        Exported model =
            Layerscope.model(folder.resolve(name + ".pt2").toString()).uncached().export();
        for (Recipe recipe : RECIPES) {
          verdicts.add(judge(name, model, recipe, folder));
          System.out.println(verdicts.getLast());
        }
      }
      return summarize(verdicts) ? 0 : 1;
    }
  }

  private static Verdict judge(String name, Exported model, Recipe recipe, Path folder) {
    try {
      Program program = model.quantize(recipe.stateOnCpu()).lower(Layerscope.htp(Soc.SM8850));
      Report report = program.run(Layerscope.emulator()).compare(NO_ALARM_IS_HARMLESS);
      return Verdict.of(name, recipe, report, finding -> PythonScripts.reproduces(finding, folder));
    } catch (RuntimeException failure) {
      return Verdict.failed(name, recipe, failure);
    }
  }

  private boolean summarize(List<Verdict> verdicts) {
    // The benchmark's own cases have names in lower case.
    long whole =
        Lists.partition(verdicts, RECIPES.size()).stream()
            .filter(own -> Character.isUpperCase(own.getFirst().model().charAt(0)))
            .filter(own -> own.stream().allMatch(Verdict::hasReport))
            .count();
    System.out.println(
        "\n%s of ExecuTorch's models have a report under both recipes. Of all %s runs:"
            .formatted(whole, verdicts.size()));
    for (Verdict.Kind kind : Verdict.Kind.values()) {
      long count = verdicts.stream().filter(verdict -> verdict.kind() == kind).count();
      System.out.println(Strings.padStart(Long.toString(count), 5, ' ') + " " + kind.description);
    }
    return (whole >= LEAST_MODELS || !only.isEmpty())
        && verdicts.stream().noneMatch(Verdict::isOurFault);
  }
}
