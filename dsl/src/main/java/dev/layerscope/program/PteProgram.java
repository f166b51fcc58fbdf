package dev.layerscope.program;

import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.analysis.ResolvedRun;
import dev.layerscope.analysis.ShippedProgram;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Soc;
import dev.layerscope.device.Hardware;
import dev.layerscope.device.Preflight;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.DumpFiles;
import dev.layerscope.executorch.Engine;
import dev.layerscope.executorch.Environment;
import dev.layerscope.executorch.EtRecord;
import dev.layerscope.executorch.InputList;
import dev.layerscope.executorch.Pte;
import dev.layerscope.executorch.WrittenBy;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.importer.DumpImporter;
import dev.layerscope.importer.RunFiles;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.LoweringKind;
import dev.layerscope.run.CachedDumps;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.Executable;
import dev.layerscope.run.PlainRun;
import dev.layerscope.run.RecordedDumps;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.InputListReader;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A .pte that the user built. It is compared as a dump made elsewhere is, with the ETRecord beside
 * it.
 */
public record PteProgram(Session session, Pte program) implements ProgramSource {
  private static final Pattern WITH_METHOD = Pattern.compile("(.+\\.pte):(\\w+)");

  /** A file, or {@code file.pte:method}. */
  public static PteProgram read(Session session, String name) {
    Matcher named = WITH_METHOD.matcher(name);
    if (!named.matches() || Files.exists(Io.path(name))) {
      return new PteProgram(session, Pte.read(Io.existingFile(name, "program")));
    }
    Pte program = Pte.read(Io.existingFile(named.group(1), "program"), named.group(2));
    if (!program.method().equals(named.group(2))) {
      throw new LayerscopeException(
          "%s has no method '%s'. Name one of %s."
              .formatted(program.file(), named.group(2), String.join(", ", program.methods())));
    }
    return new PteProgram(session, program);
  }

  @Override
  public ProgramSource uncached() {
    return new PteProgram(session.uncached(), program);
  }

  @Override
  public SampleSource samples() {
    return SampleSource.ofRaw(
        InputList.FILE,
        () -> {
          Path list = program.file().resolveSibling(InputList.FILE);
          if (!Files.exists(list)) {
            throw new LayerscopeException(
                "Cannot run %s without samples: there is no %s beside it. Give them, as in run(place, samples(\"inputs.npz\")) or with --input. It takes %s."
                    .formatted(program.file(), InputList.FILE, Input.describe(inputs())));
          }
          return InputListReader.read(list, inputs());
        });
  }

  @Override
  public ResolvedRun resolve(Place place, SampleSource samples, Job job) {
    if (CheckedPlace.environment(place) == Environment.ADSP) {
      throw ProgramSource.noDumpInDirectMode();
    }
    if (!program.dumps()) {
      throw new LayerscopeException(
          "Cannot look into %s: it was compiled without dump_intermediate_outputs=True. Compile it with that, or ask for run.outputs() alone."
              .formatted(program.file()));
    }
    Optional<EtRecord> etRecord = DumpFiles.recordBeside(program);
    Optional<WrittenBy> writtenBy =
        RunFiles.requireComparable(program.file(), Optional.of(program), etRecord);
    PlainRun ready = plain(place, samples, job);
    List<String> warnings = new Portability(program, Optional.empty(), place).notes(session);
    try (CachedDumps dumps = ready.place().open(ready.program(), ready.samples())) {
      var recorded =
          new RecordedDumps(dumps.keepAll(job), ready.place().ranOn(), ready.place().errorTable());
      var run = new RunFiles(title(), recorded, true, Optional.of(program), etRecord, writtenBy);
      return new DumpImporter(() -> session, run, Optional.empty(), job)
          .resolve(_ -> new DumpImporter.Found(ready.samples(), warnings));
    }
  }

  @Override
  public PlainRun plain(Place place, SampleSource samples, Job job) {
    if (program.spec().isEmpty()) {
      throw new LayerscopeException(
          "Cannot run %s: no part of it is for QNN. Lower the model with to_edge_transform_and_lower_to_qnn."
              .formatted(program.file()));
    }
    CompileSpec spec = program.spec().orElseThrow();
    var portable = new Portability(program, Optional.empty(), place);
    if (spec.preparesOnline() && spec.engine() != Engine.GPU) {
      CheckedPlace.requireDevice(place, LoweringKind.ONLINE_PREPARE);
    }
    if (program.shortHeads()) {
      throw new LayerscopeException(
          "Cannot run %s: ExecuTorch 1.1 or earlier lowered it, and later runtimes misread its context binaries. Lower it again, or take the binaries out with program.contexts()."
              .formatted(program.file()));
    }
    session.sdkCheck().requireKnown(spec);
    CheckedPlace checked = CheckedPlace.of(session, place, spec.engine(), chipIn(place, spec), job);
    var _ = portable.notes(session);
    List<Sample> stored = samples.resolve(session.cache(), inputs(), job);
    Binary binary = Binary.of(program.file());
    SampleSteps steps = SampleSteps.of(program.method(), program.writesState());
    long dumpedBytes = program.dumps() && place instanceof Device ? dumpedBytes() : 0;
    return new PlainRun(
        checked, new Executable(binary, steps, dumpedBytes, Optional.empty()), stored);
  }

  /** Of a program for several chips, the one that a device has. */
  private Soc chipIn(Place place, CompileSpec spec) {
    if (spec.chips().size() == 1 || !(place instanceof Device device)) {
      return spec.soc();
    }
    Hardware hardware = Hardware.of(Preflight.connect(device, session.installation().variables()));
    Soc found = hardware.soc().orElse(spec.soc());
    if (!spec.isFor(found)) {
      throw new LayerscopeException(
          "The program is for %s, but %s has a %s. Lower it for that chip too."
              .formatted(spec.chipNames(), hardware.serial(), found));
    }
    return found;
  }

  @Override
  public void requirePortable(Place place) {
    throw ResolvedProgram.notPortable("it is a .pte without its model");
  }

  @Override
  public ShippedProgram shipped(Place place, Job job) {
    throw new LayerscopeException(
        "Cannot evaluate %s: a .pte has no float model to run beside it. Start from its model or from a saved program, or ask for run.outputs()."
            .formatted(title()));
  }

  @Override
  public Binary binary(Place place, Job job) {
    return Binary.of(new Portability(program, Optional.empty(), place).program().file());
  }

  @Override
  public Path anyBinary(Job job) {
    return program.file();
  }

  @Override
  public Partitioned partitioned(Job job) {
    throw new LayerscopeException(
        "Cannot list the partitions of %s: a .pte does not say why an operator is on the CPU. Start from its model."
            .formatted(title()));
  }

  @Override
  public String title() {
    return program.file().getFileName()
        + (program.methods().size() > 1 ? ":" + program.method() : "");
  }

  /** Where the context binary cannot be read, the runner finds the size by doubling a guess. */
  private long dumpedBytes() {
    try {
      return session.toolchain().encodings(program.file()).stream()
          .mapToLong(tensor -> tensor.bytes() + StoredTensor.ALIGNMENT)
          .sum();
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return program.file().toFile().length();
    }
  }

  private List<Input> inputs() {
    return IntStream.range(0, program.inputs().size())
        .mapToObj(i -> new Input("input_" + i, program.inputs().get(i).type()))
        .toList();
  }
}
