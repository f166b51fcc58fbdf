package dev.layerscope.cli;

import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Samples;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that choose the samples. */
final class SampleOptions {
  @Option(names = "--samples", paramLabel = "N", description = "Use the first N samples, not all.")
  @Nullable Long count;

  @Option(
      names = "--input",
      paramLabel = "FILE",
      description =
          "Samples to run: one .npz, a folder, file.py:loader, or once for each input a .npy.")
  List<String> inputs = new ArrayList<>();

  @Option(
      names = "--labels",
      paramLabel = "FILE",
      description = "The samples' labels: a .npy, or a text with one on each line.")
  @Nullable String labels;

  @Option(
      names = "--calibration",
      paramLabel = "FILE",
      description = "Samples to calibrate on, given as for --input.")
  List<String> calibration = new ArrayList<>();

  /** The samples to run. {@code own} are those of the model or the program. */
  Samples chosen(Supplier<Samples> own) {
    Samples all = inputs.isEmpty() ? own.get() : samples(inputs);
    Samples labelled = labels == null ? all : all.labels(labels);
    return count == null ? labelled : labelled.first(count);
  }

  Exported calibrated(Exported model) {
    return calibration.isEmpty() ? model : model.withCalibration(samples(calibration));
  }

  private static Samples samples(List<String> files) {
    return Layerscope.samples(files.getFirst(), files.stream().skip(1).toArray(String[]::new));
  }
}
