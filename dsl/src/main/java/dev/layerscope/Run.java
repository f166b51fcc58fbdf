package dev.layerscope;

import dev.layerscope.api.CompareOption;
import dev.layerscope.io.Io;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.view.DumpFrame;
import tech.tablesaw.api.Table;

/** A program with its samples and a place to run them. */
public final class Run {
  private final Experiment experiment;
  private final String expression;

  Run(Experiment experiment, String expression) {
    this.experiment = experiment;
    this.expression = expression;
  }

  /** Runs every sample, and compares every layer. */
  public Report compare(CompareOption... options) {
    return experiment.compare(options);
  }

  /** As {@link #dump(String, long)}, for the first sample. */
  public Table dump(String folder) {
    return dump(folder, 0);
  }

  /**
   * Saves every tensor of a sample into {@code folder}, as {@code .npy} files of raw codes, and
   * lists them.
   */
  public Table dump(String folder, long sample) {
    Io.requireWritable(Io.path(folder).resolve("tensor.npy"));
    return Workbench.withJob(
        job -> {
          Trial trial = experiment.resolve(job);
          Lowered lowered = trial.lower(job);
          String title =
              "Intermediates of %s, sample %s, on %s"
                  .formatted(trial.model(), sample, trial.ranOn().description());
          return DumpFrame.save(
              title, lowered.network(), trial.dump(lowered, sample, job), Io.path(folder));
        });
  }

  @Override
  public String toString() {
    return expression;
  }
}
