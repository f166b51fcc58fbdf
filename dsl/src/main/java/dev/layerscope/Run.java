package dev.layerscope;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Place;
import dev.layerscope.executorch.Dump;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import tech.tablesaw.api.Table;

/** A program with its samples and a place to run them. */
public final class Run {
  private final Blueprint blueprint;
  private final Place place;
  private final Samples samples;
  private final String expression;

  Run(Blueprint blueprint, Place place, Samples samples, String expression) {
    this.blueprint = blueprint;
    this.place = place;
    this.samples = samples;
    this.expression = expression;
  }

  /** Runs every sample, and compares every layer. */
  public Report compare(CompareOption... options) {
    Request request = Request.of(options);
    return Workbench.withJob(job -> blueprint.resolve(place, samples, job).report(request, job));
  }

  /** What the program returns for each sample as it ships, without dumps or taps. */
  public List<List<Tensor>> outputs() {
    return Workbench.withJob(
        job -> {
          Blueprint.Plain plain = blueprint.plain(place, samples, job);
          var outputs = new ArrayList<List<Tensor>>();
          try (var dumps =
              new Dumps(
                  blueprint.workbench().cache(), plain.venue(), plain.program(), plain.samples())) {
            while (outputs.size() < plain.samples().size()) {
              outputs.add(
                  dumps.get(outputs.size(), job).all(Dump.Kind.OUTPUT).stream()
                      .map(Dump.Entry::read)
                      .toList());
              dumps.settle(false, false);
            }
          }
          return List.copyOf(outputs);
        });
  }

  /**
   * Compiles for this place, which need not be at hand, and saves the program with these samples
   * and all that a comparison needs into a new folder. {@link Layerscope#program} reads it.
   */
  @CanIgnoreReturnValue
  public Path save(String folder) {
    FromModel model = FromModel.of(blueprint, "save");
    model.requireVisible(place);
    var saving = new Saving(Io.path(folder));
    return Workbench.withJob(
        job ->
            saving.save(
                model.build(place, job), samples.resolve(model.quantized().exported(), job), job));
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
        job -> blueprint.resolve(place, samples, job).dump(Io.path(folder), sample, job));
  }

  @Override
  public String toString() {
    return expression;
  }
}
