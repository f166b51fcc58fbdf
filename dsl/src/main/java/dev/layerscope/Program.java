package dev.layerscope;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Stage;
import dev.layerscope.disk.Format;
import dev.layerscope.executorch.Pte;
import dev.layerscope.importer.FolderInputs;
import dev.layerscope.io.Io;
import dev.layerscope.io.OutputFile;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.QuantizedModel;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.program.ProgramSource;
import dev.layerscope.program.PteProgram;
import dev.layerscope.program.SavedProgram;
import dev.layerscope.script.Scripts;
import dev.layerscope.session.Session;
import dev.layerscope.verify.StageCaptures;
import dev.layerscope.view.PartitionFrame;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;

/**
 * A model lowered for a target, which is compiled when it is first run; or a program from a file.
 */
public final class Program {
  private final ProgramSource source;
  private final String expression;

  Program(ProgramSource source, String expression) {
    this.source = source;
    this.expression = expression;
  }

  /** Reads a saved program, by its folder or its .pte, or a .pte built without Layerscope. */
  static Program read(Supplier<Session> session, String name) {
    Path path = Io.path(name).toAbsolutePath().normalize();
    ProgramSource source =
        SavedProgram.folderOf(path)
            .<ProgramSource>map(folder -> SavedProgram.read(session.get(), folder))
            .orElseGet(() -> PteProgram.read(session.get(), name));
    if (source instanceof PteProgram pte) {
      FolderInputs.protectBeside(pte.program());
    }
    return new Program(source, "program(\"" + path.getFileName() + "\")");
  }

  /** The samples that a run takes by default. */
  public Samples samples() {
    return new Samples(source.samples());
  }

  /** A run on the model's evaluation samples or, if it has none, on those of calibration. */
  public Run run(Place place) {
    return new Run(source, place, source.samples(), this + ".run(" + place + ")");
  }

  /** A run on the given samples. */
  public Run run(Place place, Samples samples) {
    return new Run(source, place, samples.source(), this + ".run(" + place + ", " + samples + ")");
  }

  /**
   * This program without dumps, but returning these layers beside its outputs, for where nothing
   * can be dumped. Layers are named as for {@link Report#layer}, and {@code "*"} stands for all.
   */
  public Program taps(String... layers) {
    String names = Stream.of(layers).map(name -> "\"" + name + "\"").collect(joining(", "));
    return new Program(source.requireModel("tap").withTaps(layers), this + ".taps(" + names + ")");
  }

  /** This program, with nothing read from the cache or written to it: every sample runs again. */
  public Program uncached() {
    return new Program(source.uncached(), expression);
  }

  /**
   * A row for each partition, with its bytes of weights and of live activations, and one for each
   * operator on the CPU with the reason why it is there.
   */
  public Table partitions() {
    ProgramSource.Partitioned own = Session.withJob(source::partitioned);
    return PartitionFrame.of(source.title(), own.network(), own.recipe(), own.target());
  }

  /** The losses of the recipe's training. */
  public Losses losses() {
    ModelProgram model = source.requireModel("show the training of");
    QuantizedModel quantized = model.quantized();
    var trained =
        Session.withJob(
            job -> model.session().toolchain().train(quantized.plan(model.target(), job), job));
    if (trained.isEmpty()) {
      throw new LayerscopeException(
          "The recipe %s has no training. Add trained(...) or trainedBy(...)."
              .formatted(quantized.recipe()));
    }
    List<Double> losses = trained.get().losses();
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
    return Session.withJob(job -> new Capture(stages("capture", samples, job).capture(stage)));
  }

  /**
   * Compares each stage with the one before it, in float and on the first sample, and names the
   * layer that a stage changes.
   */
  public Checkup checkStages() {
    return Session.withJob(
        job -> new Checkup(stages("check the stages of", samples(), job).check()));
  }

  private StageCaptures stages(String action, Samples samples, Job job) {
    return new StageCaptures(source.requireModel(action), samples.source(), job);
  }

  /** The context binary of each partition, as it ships. */
  public List<ContextBinary> contexts() {
    return Session.withJob(
        job -> {
          Path file = source.anyBinary(job);
          return Pte.read(file).spec().stream()
              .flatMap(
                  spec ->
                      source.session().contexts().extract(file).stream()
                          .map(context -> new ContextBinary(source.session(), context, spec.soc())))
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
    var output = OutputFile.of(file, Format.PTE);
    return Session.withJob(job -> output.copy(source.binary(place, job).file()));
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
    ModelProgram model = source.requireModel("write a script for");
    Path script = Scripts.requireWritable(file);
    return Session.withJob(
        job -> {
          Plan plan = model.quantized().plan(model.target(), job);
          Scripts.requirePossible(plan, script);
          model.requireNoObstacle(job);
          return job.stage("script", () -> model.session().scripts().program(plan, script));
        });
  }

  @Override
  public String toString() {
    return expression;
  }
}
