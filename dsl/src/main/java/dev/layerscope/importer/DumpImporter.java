package dev.layerscope.importer;

import com.google.common.collect.Lists;
import dev.layerscope.align.RecordedNetwork;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.ResolvedRun;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.EtRecord;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.samples.Input;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Turns the files of a run into a comparable run or, if some are missing, a list of its dump. */
public final class DumpImporter {
  /**
   * The samples of a recording's dumps, with notes for the user. There are no samples if the inputs
   * cannot be found.
   */
  public record Found(List<Sample> samples, List<String> notes) {}

  private final Supplier<Session> session;
  private final RunFiles run;
  private final Optional<ModelExport> model;
  private final Job job;
  private final Dump first;
  private final List<String> missing;

  public DumpImporter(
      Supplier<Session> session, RunFiles run, Optional<ModelExport> model, Job job) {
    this.session = session;
    this.run = run;
    this.model = model;
    this.job = job;
    first = run.dumps().getFirst();
    missing = new ArrayList<>(run.missing());
  }

  /** The report on a folder. */
  public static ReportData report(
      Supplier<Session> session,
      String name,
      Optional<ModelExport> model,
      CompareOption... options) {
    CompareRequest request = CompareRequest.of(options);
    Path folder = Io.path(name).toAbsolutePath().normalize();
    return Session.withJob(
        job -> {
          RunFiles run = job.stage("open", () -> RunFiles.in(folder));
          Supplier<List<Sample>> own =
              () -> model.map(given -> samples(given.resolve(job))).orElse(List.of());
          return new DumpImporter(session, run, model, job)
              .resolve(network -> new InputSearch(session.get(), run, network, folder, own).find())
              .report(request, job);
        });
  }

  private static List<Sample> samples(ExportedModel model) {
    return Stream.concat(model.evaluation().stream(), model.calibration().stream()).toList();
  }

  public ResolvedRun resolve(Function<Network, Found> inputs) {
    List<CompiledEncoding> compiled = job.stage("open", this::check);
    if (!missing.isEmpty()) {
      return new UncomparedDump(run, compiled, missing);
    }
    Session tools = model.map(ModelExport::session).orElseGet(session);
    EtRecord etRecord = run.graph().orElseThrow();
    Pte program = run.program().orElseThrow();
    Network recorded = job.stage("open", () -> read(etRecord, program, compiled, tools));
    requireSignature(program, etRecord, recorded);
    Target target = ImportedProgram.target(program, recorded);
    Network weighted =
        model.map(given -> FloatWeights.add(recorded, given, target, job)).orElse(recorded);
    Found found = inputs.apply(recorded);
    if (found.samples().isEmpty()) {
      return new UncomparedDump(run, compiled, found.notes());
    }
    LayoutInference.Result inferred;
    try (Torch torch = tools.torch()) {
      Sample sample = found.samples().getFirst();
      inferred = job.stage("open", () -> LayoutInference.of(torch, weighted, sample, first));
    }
    // A quantized program's scales already prove the build, so there wrong weights are a finding.
    if (inferred.foreignWeights() && recorded.encodings().values().isEmpty()) {
      throw SameBuildCheck.differ(
          "the ETDump", etRecord.file(), "no layer gave what the graph's weights give");
    }
    var lowered = new Lowered(inferred.network(), Binary.of(program.file()));
    Optional<ExportedModel> exported = model.map(given -> given.resolve(job));
    List<String> notes = Stream.concat(found.notes().stream(), run.notes().stream()).toList();
    var imported =
        new ImportedProgram(tools, run.name(), lowered, target, exported, inferred.axes(), notes);
    return new ProgramRun(imported, run.dumpSource(), found.samples());
  }

  /** Checks that the files belong together, and returns the program's encodings if readable. */
  private List<CompiledEncoding> check() {
    Pte program = run.program().orElse(null);
    if (program != null) {
      SameBuildCheck.require(program, first);
      run.etRecord().ifPresent(etRecord -> SameBuildCheck.require(program, etRecord));
    }
    EtRecord graph = run.graph().orElse(null);
    if (graph != null) {
      SameBuildCheck.require(graph, RecordedNetwork.outline(graph, first, List.of()), first);
    }
    if (program == null || !program.dumps() || program.spec().orElseThrow().knownSoc().isEmpty()) {
      return List.of();
    }
    List<CompiledEncoding> compiled;
    try {
      session.get().sdkCheck().requireKnown(program.spec().orElseThrow());
      compiled = session.get().toolchain().encodings(program.file());
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      missing.add(
          "The encodings and the reference take Python, with ExecuTorch and QNN. "
              + e.getMessage());
      return List.of();
    }
    SameBuildCheck.require(program, compiled, first, run.etRecord());
    if (run.hasTensors()) {
      SameBuildCheck.requireScales(program, compiled, first);
    }
    return compiled;
  }

  private Network read(
      EtRecord etRecord, Pte program, List<CompiledEncoding> compiled, Session tools) {
    boolean half = program.spec().orElseThrow().halfPrecision();
    return RecordedNetwork.read(
        etRecord, first, compiled, half, tools.toolchain()::positionalArguments, tools.cache());
  }

  private static void requireSignature(Pte program, EtRecord etRecord, Network network) {
    List<TensorType> taken = Lists.transform(program.inputs(), Pte.Argument::type);
    List<TensorType> recorded = Lists.transform(Input.of(network.graph()), Input::type);
    int outputs = network.graph().outputs().size();
    if (!taken.equals(recorded) || program.outputs().size() != outputs) {
      String reason =
          "the graph takes %s and returns %s, but the program takes %s and returns %s"
              .formatted(recorded, outputs, taken, program.outputs().size());
      throw SameBuildCheck.differ(etRecord, program, reason);
    }
  }
}
