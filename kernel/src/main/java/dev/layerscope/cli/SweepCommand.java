package dev.layerscope.cli;

import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.Samples;
import dev.layerscope.Sweep;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.disk.Format;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tech.tablesaw.api.Table;

/** {@code layerscope sweep}. */
@Command(
    name = "sweep",
    sortOptions = false,
    description =
        "Tries each recipe on each chip, on Qualcomm's emulator, and lists accuracy, size and top cause.",
    footer = "%nExit status: 0 a row meets the goal, 1 none does, 2 no row has a result.")
final class SweepCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "MODEL",
      description = "file.py:factory, llm:NAME, a .pt2 file, or an example's name.")
  String model = "";

  @Option(
      names = "--recipe",
      paramLabel = "RECIPE",
      required = true,
      description =
          "A recipe as for compare, such as 16a8w or 'A8W8.observer(MIN_MAX)'. Repeat the option for each.")
  List<String> recipes = new ArrayList<>();

  @Option(
      names = "--soc",
      paramLabel = "SOC",
      split = ",",
      description = "A chip; SM8850 by default. Repeat the option for each.")
  List<Soc> socs = new ArrayList<>();

  @Option(
      names = "--target",
      paramLabel = "TARGET",
      split = ",",
      description = "htp (default), lpai or lpai-rehearsal. Repeat the option for each.")
  List<String> targets = new ArrayList<>();

  @Mixin SampleOptions sampling = new SampleOptions();

  @Mixin GoalOptions goals = new GoalOptions();

  @Mixin LanguageModelOptions language = new LanguageModelOptions();

  @Option(
      names = "--csv",
      paramLabel = "FILE",
      description = "Write the table as CSV; - is standard output.")
  @Nullable String csv;

  @Option(names = "--no-cache", description = "Neither read nor write this machine's cache.")
  boolean noCache;

  @Mixin SparkOptions spark = new SparkOptions();

  @Override
  public Integer call() {
    List<Recipe> parsed = recipes.stream().map(RecipeParser::parse).toList();
    List<Target> chosen = targets();
    CompareOption[] goal = goals.goal().stream().toArray(CompareOption[]::new);
    var _ = CompareRequest.of(goal);
    Optional<Cluster> cluster = spark.cluster();
    Model named = language.model(model).orElseGet(() -> Layerscope.model(model));
    Exported exported = sampling.calibrated((noCache ? named.uncached() : named).export());
    Samples samples = sampling.chosen(exported::samples);
    var outputs = new Outputs();
    Optional.ofNullable(csv).ifPresent(file -> outputs.addFile("--csv", file, Format.CSV));
    Sweep sweep =
        cluster
            .map(given -> Layerscope.sweep(exported, parsed, chosen, samples, given, goal))
            .orElseGet(() -> Layerscope.sweep(exported, parsed, chosen, samples, goal));
    outputs.console().println(sweep);
    Optional.ofNullable(csv).ifPresent(sweep::writeCsv);
    Table table = sweep.table();
    if (table.stringColumn("failure").countMissing() == 0) {
      throw new LayerscopeException(
          "Every row has failed. Row 0: " + table.getString(0, "failure"));
    }
    return table.stringColumn("goal").contains("met") ? Main.NOTHING_WRONG : Main.FINDINGS;
  }

  private List<Target> targets() {
    List<Soc> chips = socs.isEmpty() ? List.of(Soc.SM8850) : socs;
    return (targets.isEmpty() ? List.of("htp") : targets)
        .stream().flatMap(name -> chips.stream().map(soc -> Choices.target(name, soc))).toList();
  }
}
