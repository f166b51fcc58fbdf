package dev.layerscope;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.Generator;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Expect;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.RanOn;
import dev.layerscope.device.Timed;
import dev.layerscope.evaluate.Evaluator;
import dev.layerscope.io.Io;
import dev.layerscope.model.ModelExport;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.program.ProgramSource;
import dev.layerscope.program.ProgramWriter;
import dev.layerscope.run.PlainRun;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.verify.Verifier;
import dev.layerscope.view.TimingDocument;
import dev.layerscope.worker.TaskMetric;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;

/** A program with its samples and a place to run them. */
public final class Run {
  private final ProgramSource source;
  private final Place place;
  private final SampleSource samples;
  private final String expression;

  Run(ProgramSource source, Place place, SampleSource samples, String expression) {
    this.source = source;
    this.place = place;
    this.samples = samples;
    this.expression = expression;
  }

  /** Runs every sample, and compares every layer. */
  public Report compare(CompareOption... options) {
    return new Report(source.compare(place, samples, options));
  }

  /** As {@link #compare(CompareOption...)}, with the samples spread over a cluster. */
  public Report compare(Cluster cluster, CompareOption... options) {
    return new Report(source.compare(place, samples, CompareRequest.of(options).on(cluster)));
  }

  /**
   * Runs every sample in the program as it ships, and holds its outputs against the float model's
   * and the labels. A metric is a Python function with its arguments, as in {@code
   * metrics.py:wer(outputs, labels)}.
   */
  public Evaluation evaluate(String... metrics) {
    return evaluate(Optional.empty(), metrics);
  }

  /** As {@link #evaluate(String...)}, with the samples spread over a cluster. */
  public Evaluation evaluate(Cluster cluster, String... metrics) {
    source.requirePortable(place);
    return evaluate(Optional.of(cluster), metrics);
  }

  private Evaluation evaluate(Optional<Cluster> cluster, String... names) {
    List<TaskMetric> metrics = Stream.of(names).distinct().map(TaskMetric::parse).toList();
    return Session.withJob(
        job ->
            new Evaluation(
                this,
                Evaluator.evaluate(source.shipped(place, job), samples, metrics, cluster, job)));
  }

  SampleSource samples() {
    return samples;
  }

  Run on(Samples others) {
    return new Run(source, place, others.source(), expression);
  }

  /**
   * What the program returns for each sample as it ships, without dumps or taps; with integerIo, as
   * codes.
   */
  public List<List<Tensor>> outputs() {
    return Session.withJob(job -> source.plain(place, samples, job).outputs(job));
  }

  /**
   * Checks outputs and counts as ExecuTorch's own tests do. The outputs are those of the program as
   * it ships.
   */
  public Checkup verify(Expect expected, Expect... more) {
    return Session.withJob(
        job -> {
          var verifier = new Verifier(source, place, samples, job);
          Stream<Expect> all = Lists.asList(expected, more).stream();
          return new Checkup(all.flatMap(one -> verifier.check(one).stream()).toList());
        });
  }

  /**
   * Lets a model from {@link Layerscope#llm} write {@code count} tokens after a prompt, in float
   * and here. Each side takes its own likeliest token.
   */
  public Generation generate(String prompt, int count) {
    return Session.withJob(
        job ->
            new Generation(
                Generator.generate(
                    source.requireModel("generate").resolve(place, samples.first(1), job),
                    prompt,
                    count,
                    job)));
  }

  /** As {@link #profile(int, int)}, with one execution to warm up and three iterations. */
  public Timing profile() {
    return profile(1, 3);
  }

  /**
   * Times the program as it ships on the first sample; and then again, with the cost of each layer.
   */
  public Timing profile(int warmUp, int iterations) {
    if (warmUp < 0 || iterations < 1) {
      throw new LayerscopeException(
          "Cannot profile %s iterations after %s to warm up. Give at least 1, after 0 or more."
              .formatted(iterations, warmUp));
    }
    var rounds = new Timed.Rounds(warmUp, iterations);
    return Session.withJob(
        job -> {
          PlainRun plain = source.plain(place, samples.first(1), job);
          RanOn ranOn = plain.place().ranOn();
          Timed timed = plain.time(rounds, job);
          return new Timing(
              TimingDocument.of(source.title(), ranOn, rounds, timed, plain.program().network()));
        });
  }

  /**
   * Compiles for this place, which need not be at hand, and saves the program with these samples
   * and all that a comparison needs into a new folder. {@link Layerscope#program} reads it.
   */
  @CanIgnoreReturnValue
  public Path save(String folder) {
    ModelProgram model = source.requireModel("save");
    model.requireDumpOrTaps(place);
    var writer = new ProgramWriter(Io.path(folder));
    ModelExport export = model.quantized().export();
    return Session.withJob(
        job -> writer.save(model.build(place, job), export.fit(samples, job), job));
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
    return Session.withJob(
        job -> source.resolve(place, samples, job).saveDump(Io.path(folder), sample, job));
  }

  @Override
  public String toString() {
    return expression;
  }
}
