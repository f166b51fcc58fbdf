package dev.layerscope.evaluate;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.layerscope.align.NetworkReader;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.analysis.ShippedProgram;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.run.CheckedEmulator;
import dev.layerscope.samples.GivenSample;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.samples.SampleStore;
import dev.layerscope.samples.SampleStream;
import dev.layerscope.task.Chunk;
import dev.layerscope.task.Task;
import dev.layerscope.task.TaskProgram;
import dev.layerscope.task.TaskQueue;
import dev.layerscope.worker.TaskMetric;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One evaluation: it makes the tasks for the samples, and gathers their results in order. */
public final class Evaluator implements AutoCloseable {
  // Outputs this small are always kept, so that a metric that is added later needs no new run.
  private static final long SMALL_OUTPUT_BYTES = 64_000;
  private static final long BYTES_OF_A_WORKER = 500_000_000;
  private static final int COPIES_OF_WEIGHTS = 3;
  private static final int CHUNKS_IN_A_DEVICES_BATCH = 16;

  private final ShippedProgram shipped;
  private final Network network;
  private final List<TaskMetric> metrics;
  private final Optional<Cluster> cluster;
  private final Scratch.Folder folder;
  private final List<String> origins = new ArrayList<>();
  private @Nullable AnswerScores answers;
  private final List<MetricTally> tallies;
  private final List<EvaluationDocument.Row> rows = new ArrayList<>();
  private final List<Sample> calibration;

  public Evaluator(ShippedProgram shipped, List<TaskMetric> metrics, Optional<Cluster> cluster) {
    this.shipped = shipped;
    this.metrics = metrics;
    this.cluster = cluster;
    network = shipped.lowered().network();
    List<String> names = Lists.transform(metrics, TaskMetric::name);
    if (Set.copyOf(names).size() < names.size()) {
      throw new LayerscopeException(
          "Scores go by their names, and two of %s have the same. Rename one function."
              .formatted(names));
    }
    ResolvedProgram program = shipped.program();
    if (!program.hasFloats()) {
      throw new LayerscopeException(
          "Cannot evaluate %s beside float: it is quantized already. Name its float model, as in model(...).withFloat(model(...))."
              .formatted(program.model()));
    }
    calibration = program.spec().recipe().isQuantized() ? program.spec().calibration() : List.of();
    folder = program.session().cache().newFolder();
    try {
      tallies =
          metrics.stream()
              .filter(metric -> !metric.isAccuracy())
              .map(
                  metric ->
                      new MetricTally(
                          program.session(), network, metric, folder.path().resolve("labels.bin")))
              .toList();
    } catch (RuntimeException failure) {
      folder.close();
      throw failure;
    }
  }

  /** Evaluates the samples as they are read. */
  public static EvaluationDocument evaluate(
      ShippedProgram shipped,
      SampleSource samples,
      List<TaskMetric> metrics,
      Optional<Cluster> cluster,
      Job job) {
    int most = shipped.place() instanceof CheckedEmulator ? Integer.MAX_VALUE : 1;
    long constants =
        shipped
            .lowered()
            .binary()
            .orElseThrow()
            .file()
            .resolveSibling(NetworkReader.CONSTANTS)
            .toFile()
            .length();
    long bytes = BYTES_OF_A_WORKER + COPIES_OF_WEIGHTS * constants;
    try (var evaluator = new Evaluator(shipped, metrics, cluster);
        SampleStream stream = samples.open(shipped.inputs(), job);
        var queue = new TaskQueue(shipped.program().session(), cluster, bytes, most, job)) {
      SampleStore.requireSome(stream, "Sample");
      queue.begin("evaluate", stream.expected());
      evaluator.addTo(queue, stream.samples(), TaskQueue::rethrow);
      queue.finish();
      return job.stage("score", evaluator::document);
    }
  }

  public void addTo(
      TaskQueue queue, Iterator<GivenSample> samples, Consumer<LayerscopeException> onFailure) {
    ResolvedProgram program = shipped.program();
    TaskProgram forTasks = program.forTasks(shipped.lowered(), shipped.place(), cluster);
    Settings settings = CompareRequest.of().settings(program);
    long bytes =
        network.graph().outputs().stream().mapToLong(name -> network.type(name).bytes()).sum();
    boolean keepsOutputs = !tallies.isEmpty() || bytes <= SMALL_OUTPUT_BYTES;
    int longest =
        Chunk.longest(network)
            * (shipped.place() instanceof CheckedEmulator ? 1 : CHUNKS_IN_A_DEVICES_BATCH);
    Function<Chunk, Optional<Task>> task =
        chunk -> {
          Input.requireFullShapes(shipped.inputs(), chunk.samples(), chunk.first());
          metrics.forEach(metric -> TaskScorer.requireLabels(metric, chunk.samples(), "samples"));
          if (answers == null) {
            answers =
                new AnswerScores(
                    network,
                    chunk.samples().getFirst().label(),
                    metrics.stream().anyMatch(TaskMetric::isAccuracy));
          }
          return Optional.of(
              new OutputsTask(forTasks, settings, answers.outputs(), keepsOutputs, chunk));
        };
    BiConsumer<Chunk, Cache.Entry> onResult =
        (chunk, result) -> {
          try {
            add(chunk, result);
          } catch (LayerscopeException failure) {
            onFailure.accept(failure);
          }
        };
    Iterator<GivenSample> noted = Iterators.transform(samples, this::noteOrigin);
    queue.addChunks(program.session(), shipped.inputs(), noted, longest, task, onResult, onFailure);
  }

  private GivenSample noteOrigin(GivenSample sample) {
    origins.add(sample.origin());
    return sample;
  }

  private void add(Chunk chunk, Cache.Entry result) {
    List<OutputsTask.Outcome> outcomes = OutputsTask.read(result);
    for (int i = 0; i < outcomes.size(); i++) {
      Sample sample = chunk.samples().get(i);
      OutputsTask.Outcome outcome = outcomes.get(i);
      requireNonNull(answers).add(outcome.answers(), sample.label());
      int position = chunk.first() + i;
      rows.add(
          new EvaluationDocument.Row(
              position,
              sample.digest(),
              origins.get(position),
              outcome.quantizedDb(),
              outcome.deviceDb(),
              Optional.empty()));
    }
    tallies.forEach(
        tally ->
            tally.add(
                chunk.samples(), Lists.transform(outcomes, one -> one.outputs().orElseThrow())));
  }

  /** The result, once the queue has handed everything over. */
  public EvaluationDocument document() {
    ResolvedProgram program = shipped.program();
    AnswerScores counted = requireNonNull(answers);
    long seen = Sample.countAmong(rows.stream().map(EvaluationDocument.Row::digest), calibration);
    List<EvaluationDocument.Score> own = tallies.stream().map(MetricTally::score).toList();
    // A function of the user's takes the place of a score that has its name.
    Stream<EvaluationDocument.Score> builtIn =
        counted.scores().stream()
            .filter(score -> own.stream().noneMatch(one -> one.name().equals(score.name())));
    return new EvaluationDocument(
        program.model() + ", " + program.recipe() + ", " + program.spec().target(),
        shipped.place().ranOn(),
        rows.stream().map(row -> row.with(counted.answer(row.sample()))).toList(),
        Stream.concat(builtIn, own.stream()).toList(),
        counted.notes(
            network.graph().outputs().size(), metrics.stream().anyMatch(TaskMetric::takesLabels)),
        seen);
  }

  @Override
  public void close() {
    folder.close();
  }
}
