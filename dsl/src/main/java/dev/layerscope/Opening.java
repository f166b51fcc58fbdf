package dev.layerscope;

import com.google.common.collect.Lists;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Target;
import dev.layerscope.compare.FloatWeights;
import dev.layerscope.compare.Inference;
import dev.layerscope.compare.OneBuild;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.EtRecord;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.CompiledEncoding;
import dev.layerscope.toolchain.ExportedModel;
import dev.layerscope.toolchain.Input;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.RecordedNetwork;
import dev.layerscope.toolchain.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Makes of a recording as much as its files and the tools allow: a trial, or else a listing. */
final class Opening {
  /**
   * The samples of a recording's dumps, with what is to be said about them. There are none if they
   * cannot be found.
   */
  record Found(List<Sample> samples, List<String> notes) {}

  private final Supplier<Workbench> workbench;
  private final Recording recording;
  private final Optional<Model> model;
  private final Job job;
  private final Dump first;
  private final List<String> missing;

  Opening(Supplier<Workbench> workbench, Recording recording, Optional<Model> model, Job job) {
    this.workbench = workbench;
    this.recording = recording;
    this.model = model;
    this.job = job;
    first = recording.dumps().getFirst();
    missing = new ArrayList<>(recording.missing());
  }

  /** The report on a folder. */
  static Report report(
      Supplier<Workbench> workbench, String name, Optional<Model> model, CompareOption... options) {
    Request request = Request.of(options);
    Path folder = Io.path(name).toAbsolutePath().normalize();
    return Workbench.withJob(
        job -> {
          Recording recording = job.stage("open", () -> Recording.in(folder));
          Supplier<List<Sample>> own =
              () ->
                  model.map(given -> given.export().resolve(job)).stream()
                      .flatMap(
                          exported ->
                              Stream.concat(
                                  exported.evaluation().stream(), exported.calibration().stream()))
                      .toList();
          return new Opening(workbench, recording, model, job)
              .resolve(
                  network ->
                      new InputSearch(workbench.get(), recording, network, folder, own).find())
              .report(request, job);
        });
  }

  Reportable resolve(Function<Network, Found> inputs) {
    List<CompiledEncoding> compiled = job.stage("open", this::check);
    if (!missing.isEmpty()) {
      return new Listing(recording, compiled, missing);
    }
    Workbench tools = workbench.get();
    EtRecord etRecord = recording.graph().orElseThrow();
    Pte program = recording.program().orElseThrow();
    Network recorded =
        job.stage(
            "open",
            () ->
                RecordedNetwork.read(
                    etRecord,
                    first,
                    compiled,
                    program.spec().orElseThrow().halfPrecision(),
                    tools.toolchain(),
                    tools.cache()));
    requireSignature(program, etRecord, recorded);
    Target target = Recorded.target(program, recorded);
    Network weighted = model.map(given -> withFloats(recorded, given, target)).orElse(recorded);
    Found found = inputs.apply(recorded);
    if (found.samples().isEmpty()) {
      return new Listing(recording, compiled, found.notes());
    }
    Inference.Result inferred;
    try (Torch torch = tools.torch()) {
      inferred =
          job.stage("open", () -> Inference.of(torch, weighted, found.samples().getFirst(), first));
    }
    // A quantized program's scales have shown that it is the ETRecord's, and then this is a
    // finding.
    if (inferred.foreignWeights() && recorded.encodings().values().isEmpty()) {
      throw OneBuild.differ(
          "the ETDump", etRecord.file(), "no layer gave what the graph's weights give");
    }
    var origin =
        new Recorded(
            tools,
            recording.name(),
            new Lowered(inferred.network(), Binary.of(program.file())),
            target,
            model.map(given -> given.export().resolve(job)),
            inferred.axes(),
            found.notes());
    return new Trial(origin, recording.venue(), found.samples());
  }

  /**
   * Holds the files against one another, and returns the program's encodings if they can be read.
   */
  private List<CompiledEncoding> check() {
    Pte program = recording.program().orElse(null);
    if (program != null) {
      OneBuild.require(program, first);
      recording.etRecord().ifPresent(etRecord -> OneBuild.require(program, etRecord));
    }
    recording
        .graph()
        .ifPresent(
            etRecord ->
                OneBuild.require(
                    etRecord, RecordedNetwork.outline(etRecord, first, List.of()), first));
    if (program == null || !program.dumps()) {
      return List.of();
    }
    List<CompiledEncoding> compiled;
    try {
      var _ = workbench.get().toolchain().versions();
      compiled = workbench.get().toolchain().encodings(program.file());
    } catch (LayerscopeException e) {
      Job.rethrowIfCancelled(e);
      missing.add(
          "The encodings and the reference take Python, with ExecuTorch and QNN. "
              + e.getMessage());
      return List.of();
    }
    OneBuild.require(program, compiled, first, recording.etRecord());
    if (recording.hasTensors()) {
      OneBuild.requireScales(program, compiled, first);
    }
    return compiled;
  }

  private static void requireSignature(Pte program, EtRecord etRecord, Network network) {
    List<TensorType> taken = Lists.transform(program.inputs(), Pte.Argument::type);
    List<TensorType> recorded = Lists.transform(Input.of(network.graph()), Input::type);
    if (!taken.equals(recorded) || program.outputs().size() != network.graph().outputs().size()) {
      throw OneBuild.differ(
          String.valueOf(etRecord.file().getFileName()),
          program.file(),
          "the graph takes %s and returns %s, but the program takes %s and returns %s"
              .formatted(
                  recorded, network.graph().outputs().size(), taken, program.outputs().size()));
    }
  }

  /**
   * The weights as the quantizer sees them, with batch norms folded in, are the same under every
   * recipe.
   */
  private Network withFloats(Network recorded, Model given, Target target) {
    ExportedModel exported = given.export().resolve(job);
    List<Input> inputs = Input.of(recorded.graph());
    if (!Lists.transform(exported.inputs(), Input::type)
        .equals(Lists.transform(inputs, Input::type))) {
      throw new LayerscopeException(
          "Cannot use %s with this dump: it takes %s, and the program takes %s. It is from a different build: give the model that was lowered, or none."
              .formatted(
                  given.export().name(),
                  Input.describe(exported.inputs()),
                  Input.describe(inputs)));
    }
    if (!Recorded.isQuantized(recorded)) {
      return recorded;
    }
    Workbench tools = given.export().workbench();
    var plan = new Plan(exported, Recorded.recipe(recorded), List.of(exported.example()), target);
    Network own = tools.toolchain().lower(plan, Plan.Purpose.HOST, job).network();
    try (Torch torch = tools.torch()) {
      return job.stage("open", () -> FloatWeights.add(torch, recorded, own, given.export().name()));
    }
  }
}
