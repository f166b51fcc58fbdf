package dev.layerscope.analysis;

import dev.layerscope.api.Side;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Tokens;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.SomeSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.io.progress.Pace;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.samples.Input;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A language model as its layers are compared: its outputs are the logits alone, and of a long text
 * only the worst steps are run.
 *
 * @param steps those that are run; all of them, if this is empty
 */
record ExcerptProgram(ResolvedProgram whole, List<Integer> steps) implements ResolvedProgram {
  // The rows of all samples together that are still compared in full.
  private static final long MOST_ROWS = 6000;
  private static final String INPUTS = "inputs.json";

  /**
   * The worst sample, with its first step, its worst later one and the step before that; or
   * nothing, if the whole text is short enough.
   */
  static Optional<Tokens.Excerpt> choose(Network network, Tokens tokens, int samples) {
    SampleSteps steps = network.graph().steps();
    long rows = network.graph().values().count();
    if (rows * samples <= MOST_ROWS) {
      return Optional.empty();
    }
    int sample = tokens.worstSample();
    int worst =
        tokens.positions().stream()
            .filter(one -> one.sample() == sample && one.step() > 0)
            .max(Comparator.comparingDouble(one -> one.overall().kl()))
            .map(Tokens.Position::step)
            .orElse(0);
    // No step can be left out before one that reads a buffer.
    int fitting = (int) Math.min(steps.count(), Math.max(3, steps.count() * MOST_ROWS / rows));
    IntStream kept =
        rows <= MOST_ROWS || steps.stateful()
            ? IntStream.range(0, fitting)
            : IntStream.of(0, Math.max(0, worst - 1), worst).distinct();
    return Optional.of(new Tokens.Excerpt(sample, kept.boxed().toList()));
  }

  /** The run whose layers are compared. */
  static ProgramRun of(ProgramRun run, Optional<Tokens.Excerpt> excerpt, Job job) {
    var program =
        new ExcerptProgram(run.program(), excerpt.map(Tokens.Excerpt::steps).orElse(List.of()));
    List<Sample> samples =
        excerpt
            .map(some -> List.of(program.cut(run.samples().get(some.sample()), job)))
            .orElse(run.samples());
    return new ProgramRun(program, run.dumpSource(), samples);
  }

  /** The inputs of the steps that are run. A state that is fed back has its values in F. */
  private Sample cut(Sample sample, Job job) {
    String digest = Digest.of(key().orElseThrow(), sample.digest());
    Cache.Entry entry =
        session().cache().get("excerpt", digest, to -> writeInputs(sample, to, job));
    return new Sample(
        StoredTensor.listFromJson(Json.read(entry.file(INPUTS)), entry.folder()),
        Digest.of(sample.digest(), steps));
  }

  private void writeInputs(Sample sample, Path folder, Job job) {
    List<Integer> before = IntStream.rangeClosed(0, steps.getLast()).boxed().toList();
    Network network = SomeSteps.of(whole.lower(job).network(), before, false);
    List<String> names =
        Input.of(network.graph()).stream()
            .map(Input::name)
            .filter(name -> steps.contains(network.graph().stepOf(name)))
            .toList();
    var settings = new Settings(Side.FLOAT, false, List.of(), Optional.empty());
    try (Torch torch = session().torch()) {
      var host = new WhatIfRunner(torch, network, settings);
      List<Tensor> inputs = job.stage("tokens", () -> host.values(GraphEdits.FLOAT, sample, names));
      Path file = folder.resolve("inputs.bin");
      Json.write(
          folder.resolve(INPUTS),
          inputs.stream()
              .map(tensor -> StoredTensor.append(tensor, file).toJson().put("file", "inputs.bin"))
              .toList());
    }
  }

  @Override
  public Lowered lower(Job job) {
    Lowered all = whole.lower(job);
    int count = all.network().graph().steps().count();
    List<Integer> kept = steps.isEmpty() ? IntStream.range(0, count).boxed().toList() : steps;
    return new Lowered(
        SomeSteps.of(all.network(), kept, true), List.of(), all.binary(), all.training());
  }

  @Override
  public SelfCheck check(Torch torch, Lowered unused, Job job) {
    return whole.check(torch, whole.lower(job), job);
  }

  /** Calibration's samples have all the steps, so they fit no excerpt. */
  @Override
  public BuildSpec spec() {
    BuildSpec spec = whole.spec();
    return steps.isEmpty() ? spec : new BuildSpec(spec.recipe(), spec.target(), List.of());
  }

  @Override
  public Optional<String> key() {
    return whole.key().map(key -> Digest.of(key, steps));
  }

  @Override
  public Session session() {
    return whole.session();
  }

  @Override
  public String model() {
    return whole.model();
  }

  @Override
  public Optional<BuiltProgram> built() {
    return whole.built();
  }

  @Override
  public Optional<Binary> plain(Job job) {
    return whole.plain(job);
  }

  @Override
  public boolean hasFloats() {
    return whole.hasFloats();
  }

  @Override
  public List<String> notes() {
    return whole.notes();
  }

  @Override
  public Pace pace() {
    return whole.pace();
  }
}
