package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import dev.layerscope.api.CompareOption;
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
        "Reports on a dump that ExecuTorch made: ETDump, debug buffer, ETRecord and .pte.",
    footer = ReportOptions.EXIT_STATUS)
final class OpenCommand implements Callable<Integer> {
  @Parameters(paramLabel = "FOLDER", description = "The folder with those files, under any names.")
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
    return reporting.show(
        model == null
            ? Layerscope.open(folder, options)
            : Layerscope.open(folder, Layerscope.model(model), options));
  }
}
