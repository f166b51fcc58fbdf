package dev.layerscope;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Device;
import dev.layerscope.api.Place;
import dev.layerscope.executorch.Pte;
import dev.layerscope.io.Io;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Scripts;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A model lowered for a target, which is compiled when it is first run; or a program from a file.
 */
public final class Program {
  private final Blueprint blueprint;
  private final String expression;

  Program(Blueprint blueprint, String expression) {
    this.blueprint = blueprint;
    this.expression = expression;
  }

  /**
   * A saved program, by its folder or its .pte; or else a .pte that was built without Layerscope.
   */
  static Program read(Supplier<Workbench> workbench, String name) {
    Path path = Io.path(name).toAbsolutePath().normalize();
    Blueprint blueprint =
        SavedProgram.folderOf(path)
            .<Blueprint>map(folder -> SavedProgram.read(workbench.get(), folder))
            .orElseGet(
                () ->
                    new ForeignProgram(
                        workbench.get(), Pte.read(Io.existingFile(name, "program"))));
    return new Program(blueprint, "program(\"" + path.getFileName() + "\")");
  }

  /** The samples that a run takes by default. */
  public Samples samples() {
    return blueprint.samples();
  }

  /** A run on the model's evaluation samples or, if it has none, on those of calibration. */
  public Run run(Place place) {
    return new Run(blueprint, place, blueprint.samples(), this + ".run(" + place + ")");
  }

  /** A run on the given samples. */
  public Run run(Place place, Samples samples) {
    return new Run(blueprint, place, samples, this + ".run(" + place + ", " + samples + ")");
  }

  /**
   * This program without dumps, but returning these layers beside its outputs, for where nothing
   * can be dumped. Layers are named as for {@link Report#layer}, and {@code "*"} stands for all.
   */
  public Program taps(String... layers) {
    FromModel model = FromModel.of(blueprint, "tap");
    List<String> all =
        Stream.concat(model.taps().stream().flatMap(List::stream), Stream.of(layers)).toList();
    return new Program(
        new FromModel(model.quantized(), model.target(), Optional.of(all)),
        this
            + Stream.of(layers)
                .map(name -> "\"" + name + "\"")
                .collect(joining(", ", ".taps(", ")")));
  }

  /** This program, with nothing read from the cache or written to it: every sample runs again. */
  public Program uncached() {
    return new Program(blueprint.uncached(), expression);
  }

  /** As {@link Run#save}, for a device that is not in direct mode and with the default samples. */
  @CanIgnoreReturnValue
  public Path save(String folder) {
    return run(Device.of("")).save(folder);
  }

  /**
   * Writes a Python script that builds this program with ExecuTorch alone. The exported model and
   * the calibration samples go beside it, as {@code .pt2} and {@code .npz} files of the same name.
   */
  @CanIgnoreReturnValue
  public Path writeScript(String file) {
    FromModel model = FromModel.of(blueprint, "write a script for");
    Path script = Scripts.requireWritable(file);
    return Workbench.withJob(
        job -> {
          Plan plan = model.quantized().plan(model.target(), job);
          return job.stage("script", () -> model.workbench().scripts().program(plan, script));
        });
  }

  @Override
  public String toString() {
    return expression;
  }
}
