package dev.layerscope.analysis;

import dev.layerscope.api.Side;
import dev.layerscope.api.TaskScore;
import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.SampleOutputs;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Io;
import dev.layerscope.session.Session;
import dev.layerscope.worker.TaskMetric;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * The task metric of a comparison, for Q and for D. A function of one sample is called as each
 * arrives.
 */
final class TaskScores implements AutoCloseable {
  private final Torch torch;
  private final Scratch.Folder folder;
  private final TaskScorer scorer;
  private final boolean ofEach;
  private final Map<Side, List<TaskScorer.Scored>> waiting = new EnumMap<>(Side.class);
  private final Map<Side, DoubleStream.Builder> scores = new EnumMap<>(Side.class);

  TaskScores(Session session, Network network, TaskMetric metric) {
    torch = session.torch(Optional.of(metric));
    folder = session.cache().newFolder();
    scorer = new TaskScorer(torch, network, metric);
    ofEach = !metric.wholeSet() && !metric.isAccuracy();
  }

  /** The file into which the outputs of a sample may be written. */
  Path file() {
    return folder.path().resolve("outputs.bin");
  }

  void add(Sample sample, SampleOutputs outputs) {
    if (waiting.isEmpty() && scores.isEmpty()) {
      // A function that is named without arguments may call its parameters as it likes.
      scorer.requireFunction(
          !scorer.metric().arguments().isEmpty() && !scorer.metric().isAccuracy());
    }
    for (Side side :
        outputs.device().isEmpty()
            ? List.of(Side.QUANTIZED)
            : List.of(Side.QUANTIZED, Side.DEVICE)) {
      TaskScorer.Scored scored = TaskScorer.Scored.of(outputs, side, sample.label());
      if (ofEach) {
        scores
            .computeIfAbsent(side, _ -> DoubleStream.builder())
            .add(scorer.score(List.of(scored)));
      } else {
        waiting.computeIfAbsent(side, _ -> new ArrayList<>()).add(scored);
      }
    }
    if (ofEach) {
      Io.deleteQuietly(file());
    }
  }

  TaskScore total() {
    return new TaskScore(total(Side.QUANTIZED).orElseThrow(), total(Side.DEVICE));
  }

  private OptionalDouble total(Side side) {
    return ofEach
        ? scores.getOrDefault(side, DoubleStream.builder()).build().average()
        : Stream.ofNullable(waiting.get(side)).mapToDouble(scorer::score).findFirst();
  }

  @Override
  public void close() {
    try (folder) {
      torch.close();
    }
  }
}
