package dev.layerscope.cli;

import com.google.common.collect.Maps;
import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.Program;
import dev.layerscope.Quantized;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.Samples;
import dev.layerscope.api.Blame;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.io.Io;
import dev.layerscope.toolchain.Scripts;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code layerscope compare}. */
@Command(
    name = "compare",
    sortOptions = false,
    description = "Runs a model on Qualcomm's emulator and compares every layer with PyTorch.",
    footer = "%nExit status: 0 nothing wrong, 1 findings, 2 could not do the job.")
final class CompareCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "MODEL",
      description =
          "file.py:factory, a .pt2 file, or an example: simple, topk, keyword-spotter, resnet50, minilm.")
  String model = "";

  @Option(
      names = "--recipe",
      paramLabel = "RECIPE",
      description = "8a8w (default), 16a8w, 16a16w or fp16.")
  String recipe = "8a8w";

  @Option(
      names = "--target",
      paramLabel = "TARGET",
      description = "htp (default), lpai or lpai-rehearsal.")
  String target = "htp";

  @Option(names = "--soc", paramLabel = "SOC", description = "The chip; SM8850 by default.")
  Soc soc = Soc.SM8850;

  @Option(names = "--samples", paramLabel = "N", description = "Use the first N samples, not all.")
  @Nullable Long count;

  @Option(
      names = "--input",
      paramLabel = "FILE",
      description = "Samples to run: one .npz, or once for each input a .npy.")
  List<String> inputs = new ArrayList<>();

  @Option(
      names = "--calibration",
      paramLabel = "FILE",
      description = "Samples to calibrate on, given as for --input.")
  List<String> calibration = new ArrayList<>();

  @Option(
      names = "--skip",
      paramLabel = "NODE",
      split = ",",
      description = "Leave these nodes on the CPU.")
  List<String> skipped = new ArrayList<>();

  @Option(
      names = "--reference",
      paramLabel = "SIDE",
      description = "float (default), or weights as in ExecuTorch's debugger.")
  String reference = "float";

  @Option(
      names = "--goal",
      paramLabel = "NUMBER",
      description =
          "The least SQNR in dB (20 by default, 30 for a repair), or the least score in --metric.")
  @Nullable Double goal;

  @Option(
      names = "--metric",
      paramLabel = "METRIC",
      description = "A task metric for --goal: top1, or file.py:function.")
  @Nullable String metric;

  @Option(
      names = "--repair",
      description = "Search for a recipe that meets the goal, and confirm it.")
  boolean repair;

  @Option(
      names = "--script",
      paramLabel = "FILE",
      description = "Write a Python script that builds the program, repaired if it was.")
  @Nullable String script;

  @Option(
      names = "--reproduce",
      paramLabel = "FOLDER",
      description = "Write a reproduction of each fault of the backend.")
  @Nullable String reproductions;

  @Option(names = "--host-only", description = "Compare F with Q, and run nothing on the emulator.")
  boolean hostOnly;

  @Option(names = "--no-cache", description = "Neither read nor write the cache.")
  boolean noCache;

  @Option(names = "--json", paramLabel = "FILE", description = "Write the report as JSON.")
  @Nullable String json;

  @Option(names = "--csv", paramLabel = "FILE", description = "Write the table of layers as CSV.")
  @Nullable String csv;

  @Override
  public Integer call() {
    Stream.of(json, csv)
        .filter(Objects::nonNull)
        .forEach(file -> Io.requireWritable(Io.path(file)));
    Optional.ofNullable(script).ifPresent(Scripts::requireWritable);
    Optional.ofNullable(reproductions)
        .ifPresent(folder -> Io.requireWritable(Io.path(folder).resolve("reproduce.py")));
    if (metric != null && goal == null) {
      throw new LayerscopeException(
          "--metric needs a --goal, the least score that is good enough. Add one, such as --goal 0.99.");
    }
    Optional<Goal> wanted =
        Optional.ofNullable(goal).map(least -> new Goal(least, Optional.ofNullable(metric)));
    Target where = target();
    Quantized quantized = quantized();
    Report report = compare(quantized, where, wanted);
    System.out.println(report);
    // Written first, so that a repair that fails or is interrupted loses nothing.
    Optional.ofNullable(json).ifPresent(report::writeJson);
    Optional.ofNullable(csv).ifPresent(report::writeCsv);
    Optional.ofNullable(reproductions)
        .filter(_ -> !hostOnly)
        .ifPresent(folder -> reproduce(report, folder));
    Program program = quantized.lower(where);
    if (repair) {
      Repair repaired = wanted.map(report::repair).orElseGet(report::repair);
      System.out.println("\n" + repaired);
      Optional.ofNullable(json).ifPresent(repaired::writeJson);
      program = repaired.program();
    }
    Optional.ofNullable(script).ifPresent(program::writeScript);
    return report.findings().isEmpty() ? Main.NOTHING_WRONG : Main.FINDINGS;
  }

  private static void reproduce(Report report, String folder) {
    report.findings().stream()
        .filter(finding -> finding.blame() == Blame.BACKEND)
        .forEach(
            finding ->
                System.out.println(
                    "Reproduction: " + finding.reproduce(folder + "/" + finding.layer())));
  }

  private Quantized quantized() {
    Recipe chosen =
        choose(
                "--recipe",
                recipe,
                Maps.uniqueIndex(
                    List.of(Recipe.A8W8, Recipe.A16W8, Recipe.A16W16, Recipe.FP16),
                    Recipe::precision))
            .onCpu(
                skipped.stream()
                    .map(String::strip)
                    .filter(name -> !name.isEmpty())
                    .toArray(String[]::new));
    Model source = Layerscope.model(model);
    Exported exported = (noCache ? source.uncached() : source).export();
    return calibration.isEmpty()
        ? exported.quantize(chosen)
        : exported.quantize(chosen, samples(calibration));
  }

  private Target target() {
    Map<String, Supplier<Target>> targets =
        Map.of(
            "htp",
            () -> Layerscope.htp(soc),
            "lpai",
            () -> Layerscope.lpai(soc),
            "lpai-rehearsal",
            () -> Layerscope.lpai(soc).rehearsal());
    return choose("--target", target, targets).get();
  }

  private Report compare(Quantized quantized, Target where, Optional<Goal> wanted) {
    CompareOption against =
        Layerscope.against(
            choose("--reference", reference, Map.of("float", Side.FLOAT, "weights", Side.WEIGHTS)));
    CompareOption[] options =
        Stream.concat(Stream.of(against), wanted.stream()).toArray(CompareOption[]::new);
    Samples all = inputs.isEmpty() ? quantized.samples() : samples(inputs);
    Samples samples = count == null ? all : all.first(count);
    return hostOnly
        ? quantized.compare(where, samples, options)
        : quantized.lower(where).run(Layerscope.emulator(), samples).compare(options);
  }

  private static Samples samples(List<String> files) {
    return Layerscope.samples(files.getFirst(), files.stream().skip(1).toArray(String[]::new));
  }

  private static <T> T choose(String option, String given, Map<String, T> choices) {
    T chosen = choices.get(given.toLowerCase(Locale.ROOT));
    if (chosen == null) {
      throw new LayerscopeException(
          "%s is '%s'. It takes one of %s."
              .formatted(option, given, String.join(", ", new TreeSet<>(choices.keySet()))));
    }
    return chosen;
  }
}
