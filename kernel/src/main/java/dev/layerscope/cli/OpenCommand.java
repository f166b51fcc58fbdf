package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.io.Io;
import java.nio.file.Path;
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
    reporting.programFolder().ifPresent(Bundle::requireWritable);
    Report report =
        model == null
            ? Layerscope.open(folder, options)
            : Layerscope.open(folder, Layerscope.model(model), options);

    Optional<Repair> repair =
        Bundle.isOne(folder) && Bundle.read(Io.path(folder)).repaired().isPresent()
            ? Optional.of(report.repair())
            : Optional.empty();
    if (reporting.bundle().filter(file -> absolute(file).equals(absolute(folder))).isPresent()) {
      throw new LayerscopeException(
          "--save would replace " + folder + ", which is being read. Give another name.");
    }
    int status = reporting.show(report);
    repair.ifPresent(reporting::show);
    return status;
  }

  private static Path absolute(String name) {
    return Io.path(name).toAbsolutePath().normalize();
  }
}
