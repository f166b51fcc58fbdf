package dev.layerscope;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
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
    FromModel model = fromModel("tap");
    List<String> all =
        Stream.concat(model.taps().stream().flatMap(List::stream), Stream.of(layers)).toList();
    return new Program(
        new FromModel(model.quantized(), model.target(), Optional.of(all)),
        this
            + Stream.of(layers)
                .map(name -> "\"" + name + "\"")
                .collect(joining(", ", ".taps(", ")")));
  }

  /** As {@link #save(String, Place)}, for a device that is not in direct mode. */
  @CanIgnoreReturnValue
  public Path save(String folder) {
    return save(folder, Device.of(""));
  }

  /**
   * Compiles for a place, which need not be at hand, and saves all that a run and a comparison need
   * into a new folder. {@link Layerscope#program} reads it.
   */
  @CanIgnoreReturnValue
  public Path save(String folder, Place place) {
    FromModel model = fromModel("save");
    model.requireVisible(place);
    var saving = new Saving(Io.path(folder));
    return Workbench.withJob(
        job ->
            saving.save(
                model.build(place, job),
                model.samples().resolve(model.quantized().exported(), job),
                job));
  }

  /**
   * Writes a Python script that builds this program with ExecuTorch alone. The exported model and
   * the calibration samples go beside it, as {@code .pt2} and {@code .npz} files of the same name.
   */
  @CanIgnoreReturnValue
  public Path writeScript(String file) {
    FromModel model = fromModel("write a script for");
    Path script = Scripts.requireWritable(file);
    return Workbench.withJob(
        job -> {
          Plan plan = model.quantized().plan(model.target(), job);
          return job.stage("script", () -> model.workbench().scripts().program(plan, script));
        });
  }

  private FromModel fromModel(String doing) {
    if (blueprint instanceof FromModel model) {
      return model;
    }
    throw new LayerscopeException(
        "Cannot %s %s: it is compiled already. Start from model(...).export().quantize(...).lower(...)."
            .formatted(doing, this));
  }

  @Override
  public String toString() {
    return expression;
  }
}
