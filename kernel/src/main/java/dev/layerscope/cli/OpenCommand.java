package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.Report;
import dev.layerscope.api.CompareOption;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.importer.RunFiles;
import dev.layerscope.io.Io;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code layerscope open}. */
@Command(
    name = "open",
    sortOptions = false,
    description =
        "Shows a .scope bundle; or reports on a dump that ExecuTorch made: ETDump, debug buffer, ETRecord and .pte.",
    footer = ReportOptions.EXIT_STATUS)
final class OpenCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "PATH",
      description = "The bundle; or the folder with those files, under any names.")
  String folder = "";

  @Option(
      names = "--model",
      paramLabel = "MODEL",
      description = "The model that was lowered, as for compare. It gives the float reference.")
  @Nullable String model;

  @Mixin ReportOptions reporting = new ReportOptions();

  @Override
  public Integer call() {
    CompareOption[] options = reporting.checked();
    reporting.programFolder().ifPresent(Bundle::output);
    Optional<Model> lowered = Optional.ofNullable(model).map(Layerscope::model);
    Optional<Bundle> bundle = Optional.empty();
    if (Bundle.isOne(folder)) {
      bundle = Optional.of(Bundle.read(Io.existingFile(folder, "bundle")));
      reporting.bundle().map(Io::path).ifPresent(bundle.get()::requireOtherThan);
    } else {
      // Finds the dump's files, so that the outputs are checked against them.
      var _ = RunFiles.in(Io.path(folder).toAbsolutePath().normalize());
    }
    Outputs outputs = reporting.outputs();

    Report report =
        lowered
            .map(given -> Layerscope.open(folder, given, options))
            .orElseGet(() -> Layerscope.open(folder, options));
    if (bundle.flatMap(Bundle::repaired).isPresent()) {
      reporting.show(report, outputs, report::repair);
    } else {
      reporting.show(report, outputs);
    }
    return ReportOptions.status(report);
  }
}
