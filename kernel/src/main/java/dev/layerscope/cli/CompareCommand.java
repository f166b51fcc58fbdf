package dev.layerscope.cli;

import static java.util.Objects.requireNonNull;

import dev.layerscope.Exported;
import dev.layerscope.Finding;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.Program;
import dev.layerscope.Quantized;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.Run;
import dev.layerscope.Samples;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.disk.Format;
import dev.layerscope.io.Io;
import dev.layerscope.script.Scripts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

/** {@code layerscope compare}. */
@Command(
    name = "compare",
    sortOptions = false,
    description =
        "Runs a model on Qualcomm's emulator or on a device, and compares every layer with PyTorch.",
    footer = ReportOptions.EXIT_STATUS)
final class CompareCommand implements Callable<Integer> {
  private static final List<String> OPTIONS_FOR_MODELS =
      List.of(
          "--recipe",
          "--target",
          "--soc",
          "--calibration",
          "--skip",
          "--state-on-cpu",
          "--tap",
          "--save",
          "--repair",
          "--script",
          "--reproduce",
          "--host-only",
          "--float",
          "--layers",
          "--context",
          "--text");

  @Parameters(
      paramLabel = "MODEL",
      description =
          "file.py:factory, llm:NAME for a language model, a .pt2 file, a saved program's folder, a .pte, or an example: simple, topk, keyword-spotter, streaming-gru, streaming-lstm, resnet50, minilm.")
  String model = "";

  @Option(
      names = "--recipe",
      paramLabel = "RECIPE",
      description =
          "8a8w (default), 16a8w, 16a16w, 16a4w, 16a2w, 8a4w, fp16 or fp16a8w; or any recipe as reports print it, such as 'A16W8.observer(MIN_MAX)'.")
  String recipe = "8a8w";

  @Option(
      names = "--target",
      paramLabel = "TARGET",
      description = "htp (default), lpai or lpai-rehearsal.")
  String target = "htp";

  @Option(names = "--soc", paramLabel = "SOC", description = "The chip; SM8850 by default.")
  Soc soc = Soc.SM8850;

  @Mixin SampleOptions sampling = new SampleOptions();

  @Option(
      names = "--skip",
      paramLabel = "NODE",
      split = ",",
      description = "Leave these nodes on the CPU.")
  List<String> skipped = new ArrayList<>();

  @Option(
      names = "--state-on-cpu",
      description = "Let the runtime, not QNN, hold the buffers that the model changes.")
  boolean stateOnCpu;

  @Option(
      names = "--tap",
      paramLabel = "LAYER",
      split = ",",
      description = "Return these layers as outputs, and do not dump; '*' for all.")
  List<String> taps = new ArrayList<>();

  @Option(
      names = "--float",
      paramLabel = "MODEL",
      description =
          "For a .pt2 that is quantized already: the float model, which gives F and the samples.")
  @Nullable String floatModel;

  @Mixin LanguageModelOptions language = new LanguageModelOptions();

  @Mixin RepairOptions repairing = new RepairOptions();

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

  @Mixin ReportOptions reporting = new ReportOptions();
  @Mixin DeviceOptions devices = new DeviceOptions();

  @Mixin SparkOptions spark = new SparkOptions();
  @Spec @Nullable CommandSpec spec;

  @Override
  public Integer call() {
    CompareOption[] options = reporting.checked();
    Optional<RepairLimits> limits = repairing.checked();
    Place place = devices.device().map(Place.class::cast).orElseGet(Layerscope::emulator);
    if (model.matches("(?is).*\\.pte(:\\w+)?")
        || Files.exists(Io.path(model).resolve("layerscope.json"))) {
      return compareCompiled(place, options);
    }
    if (hostOnly && (place instanceof Device || !taps.isEmpty() || reproductions != null)) {
      throw new LayerscopeException(
          "--host-only runs no program, so it takes no device, no --tap and no --reproduce. Leave one of them out.");
    }
    if (spark.cluster().isPresent() && hostOnly) {
      throw new LayerscopeException(
          "--host-only runs on this machine alone, so it takes no --spark. Leave one of them out.");
    }
    Target where = Choices.target(target, soc);
    Quantized quantized = quantized();
    Samples samples = sampling.chosen(quantized::samples);
    Outputs outputs = outputs();
    Report report =
        hostOnly
            ? quantized.compare(where, samples, options)
            : compare(tapped(quantized.lower(where)).run(place, samples), options);
    Program program;
    if (limits.isPresent()) {
      Supplier<Repair> repair =
          () -> {
            reproduce(report, outputs);
            return reporting
                .goal()
                .map(goal -> report.repair(goal, limits.get()))
                .orElseGet(() -> report.repair(limits.get()));
          };
      program = reporting.show(report, outputs, repair).program();
    } else {
      reporting.show(report, outputs);
      reproduce(report, outputs);
      program = quantized.lower(where);
    }
    Optional.ofNullable(script).ifPresent(program::writeScript);
    Optional<String> programFolder = reporting.programFolder();
    if (programFolder.isPresent()) {
      Run run = tapped(program).run(devices.device().orElseGet(Layerscope::device), samples);
      outputs.console().println("Saved: " + run.save(programFolder.get()));
    }
    return ReportOptions.status(report);
  }

  private Outputs outputs() {
    Outputs outputs = reporting.outputs();
    reporting.programFolder().ifPresent(folder -> outputs.addNewFolder("--save", folder));
    Optional.ofNullable(reproductions)
        .ifPresent(folder -> outputs.addFolder("--reproduce", folder));
    if (script != null) {
      Path file = Scripts.requireWritable(script);
      Stream.concat(Stream.of(file), Scripts.besideProgram(file).stream())
          .forEach(one -> outputs.addFile("--script", one.toString(), Format.SCRIPT));
    }
    return outputs;
  }

  private int compareCompiled(Place place, CompareOption[] options) {
    ParseResult given = requireNonNull(spec).commandLine().getParseResult();
    for (String option : OPTIONS_FOR_MODELS) {
      boolean savesBundle = option.equals("--save") && reporting.bundle().isPresent();
      if (given.hasMatchedOption(option) && !savesBundle) {
        throw new LayerscopeException(
            "%s needs a model, and %s is compiled already. Leave the option out, or name the model."
                .formatted(option, model));
      }
    }
    Program read = Layerscope.program(model);
    Program program = noCache ? read.uncached() : read;
    Samples samples = sampling.chosen(program::samples);
    Outputs outputs = reporting.outputs();
    Report report = compare(program.run(place, samples), options);
    reporting.show(report, outputs);
    return ReportOptions.status(report);
  }

  private Program tapped(Program program) {
    return taps.isEmpty()
        ? program
        : program.taps(taps.stream().map(String::strip).toArray(String[]::new));
  }

  private Report compare(Run run, CompareOption[] options) {
    return spark
        .cluster()
        .map(cluster -> run.compare(cluster, options))
        .orElseGet(() -> run.compare(options));
  }

  private void reproduce(Report report, Outputs outputs) {
    if (reproductions == null) {
      return;
    }
    List<Finding> faults =
        report.findings().stream()
            .filter(finding -> Causes.isReproducible(finding.cause(), finding.blame()))
            .toList();
    if (faults.isEmpty()) {
      outputs
          .console()
          .println("Nothing to reproduce: no finding is a fault of the backend in one operator.");
    }
    for (Finding fault : faults) {
      outputs
          .console()
          .println("Reproduction: " + fault.reproduce(reproductions + "/" + fault.layer()));
    }
  }

  private Quantized quantized() {
    String[] onCpu =
        skipped.stream().map(String::strip).filter(name -> !name.isEmpty()).toArray(String[]::new);
    Recipe chosen = RecipeParser.parse(recipe).onCpu(onCpu);
    Model named = language.model(model).orElseGet(() -> Layerscope.model(model));
    Model source = floatModel == null ? named : named.withFloat(Layerscope.model(floatModel));
    Exported exported = (noCache ? source.uncached() : source).export();
    Recipe whole = stateOnCpu ? chosen.stateOnCpu() : chosen;
    return sampling.calibrated(exported).quantize(whole);
  }
}
