package dev.layerscope.cli;

import com.google.common.collect.Maps;
import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.Quantized;
import dev.layerscope.Report;
import dev.layerscope.Samples;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.io.Io;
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

  @Option(names = "--recipe", paramLabel = "RECIPE", description = "8a8w (default), 16a8w or fp16.")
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
    Report report = compare();
    System.out.println(report);
    Optional.ofNullable(json).ifPresent(report::writeJson);
    Optional.ofNullable(csv).ifPresent(report::writeCsv);
    return report.findings().isEmpty() ? Main.NOTHING_WRONG : Main.FINDINGS;
  }

  private Report compare() {
    Recipe chosen =
        choose(
                "--recipe",
                recipe,
                Maps.uniqueIndex(
                    List.of(Recipe.A8W8, Recipe.A16W8, Recipe.FP16), Recipe::precision))
            .onCpu(
                skipped.stream()
                    .map(String::strip)
                    .filter(name -> !name.isEmpty())
                    .toArray(String[]::new));
    Map<String, Supplier<Target>> targets =
        Map.of(
            "htp",
            () -> Layerscope.htp(soc),
            "lpai",
            () -> Layerscope.lpai(soc),
            "lpai-rehearsal",
            () -> Layerscope.lpai(soc).rehearsal());
    Target where = choose("--target", target, targets).get();
    CompareOption against =
        Layerscope.against(
            choose("--reference", reference, Map.of("float", Side.FLOAT, "weights", Side.WEIGHTS)));

    Model source = Layerscope.model(model);
    Exported exported = (noCache ? source.uncached() : source).export();
    Quantized quantized =
        calibration.isEmpty()
            ? exported.quantize(chosen)
            : exported.quantize(chosen, samples(calibration));
    Samples all = inputs.isEmpty() ? quantized.samples() : samples(inputs);
    Samples samples = count == null ? all : all.first(count);
    return hostOnly
        ? quantized.compare(where, samples, against)
        : quantized.lower(where).run(Layerscope.emulator(), samples).compare(against);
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
