package dev.layerscope;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Stage;
import dev.layerscope.executorch.Pte;
import dev.layerscope.io.Io;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Scripts;
import dev.layerscope.view.PartitionFrame;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;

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
            .orElseGet(() -> ForeignProgram.read(workbench.get(), name));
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

  /**
   * A row for each partition, and one for each operator on the CPU with the reason why it is there.
   */
  public Table partitions() {
    return Workbench.withJob(job -> PartitionFrame.of(blueprint.title(), blueprint.network(job)));
  }

  /** The losses of the recipe's training. */
  public Losses losses() {
    FromModel model = FromModel.of(blueprint, "show the training of");
    List<Double> losses =
        Workbench.withJob(
                job ->
                    model
                        .workbench()
                        .toolchain()
                        .train(model.quantized().plan(model.target(), job), job))
            .orElseThrow(
                () ->
                    new LayerscopeException(
                        "The recipe "
                            + model.quantized().recipe()
                            + " has no training. Add trained(...) or trainedBy(...)."))
            .losses();
    if (losses.isEmpty()) {
      throw new LayerscopeException(
          "The training function gave no loss. Let it yield that of each step.");
    }
    return new Losses(model.title(), losses);
  }

  /** Every intermediate of the first sample at one stage. */
  public Capture capture(Stage stage) {
    return capture(stage, samples());
  }

  /** As {@link #capture(Stage)}, for the first of the given samples. */
  public Capture capture(Stage stage, Samples samples) {
    return Workbench.withJob(
        job -> new Stages(FromModel.of(blueprint, "capture"), samples, job).capture(stage));
  }

  /**
   * Holds each stage against the one before it, in float and on the first sample, and names the
   * layer that one changes.
   */
  public Checkup checkStages() {
    return Workbench.withJob(
        job -> new Stages(FromModel.of(blueprint, "check the stages of"), samples(), job).check());
  }

  /** The context binary of each partition, as it ships. */
  public List<ContextBinary> contexts() {
    return Workbench.withJob(
        job -> {
          Path file =
              blueprint instanceof ForeignProgram foreign
                  ? foreign.program().file()
                  : blueprint.binary(Device.of(""), job).file();
          return Pte.read(file).spec().stream()
              .flatMap(
                  spec ->
                      blueprint.workbench().contexts().extract(file).stream()
                          .map(
                              context ->
                                  new ContextBinary(blueprint.workbench(), context, spec.soc())))
              .toList();
        });
  }

  /**
   * Writes the program as it ships, without dumps or taps, for a device that is not in direct mode.
   */
  @CanIgnoreReturnValue
  public Path writePte(String file) {
    return writePte(file, Device.of(""));
  }

  /** As {@link #writePte(String)}, for a place that need not be at hand. */
  @CanIgnoreReturnValue
  public Path writePte(String file, Place place) {
    Io.requireWritable(Io.path(file));
    return Workbench.withJob(job -> Io.copy(blueprint.binary(place, job).file(), Io.path(file)));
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
          Scripts.requirePossible(plan, script);
          model.requireNoObstacle(job);
          return job.stage("script", () -> model.workbench().scripts().program(plan, script));
        });
  }

  @Override
  public String toString() {
    return expression;
  }
}
