package dev.layerscope.evaluate;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.Side;
import dev.layerscope.compare.SampleOutputs;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.session.Session;
import dev.layerscope.worker.TaskMetric;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Computes one of the user's metrics for F, Q and D, as the samples arrive. */
final class MetricTally {
  private static final int GROUPS = 20;

  private final Session session;
  private final Network network;
  private final TaskMetric metric;
  private final Map<Side, DoubleStream.Builder> figures =
      Maps.toMap(EvaluationDocument.SIDES, _ -> DoubleStream.builder());
  private final Map<Side, List<TaskScorer.Scored>> wholeSet =
      Maps.toMap(EvaluationDocument.SIDES, _ -> new ArrayList<>());
  private final Path labels;

  /** {@code labels} is a file for the labels that must last until the end. */
  MetricTally(Session session, Network network, TaskMetric metric, Path labels) {
    this.session = session;
    this.network = network;
    this.metric = metric;
    this.labels = labels;
    withScorer(scorer -> scorer.requireFunction(true));
  }

  private void withScorer(Consumer<TaskScorer> work) {
    try (Torch torch = session.torch(Optional.of(metric))) {
      work.accept(new TaskScorer(torch, network, metric));
    }
  }

  void add(List<Sample> samples, List<SampleOutputs> outputs) {
    List<Optional<Label>> own =
        samples.stream()
            .map(sample -> sample.label().filter(_ -> metric.takesLabels()).map(this::lasting))
            .toList();
    Function<Side, List<TaskScorer.Scored>> scored =
        side ->
            Streams.zip(
                    outputs.stream(),
                    own.stream(),
                    (one, label) -> TaskScorer.Scored.of(one, side, label))
                .toList();
    if (metric.wholeSet()) {
      wholeSet.forEach((side, all) -> all.addAll(scored.apply(side)));
    } else {
      withScorer(
          scorer ->
              figures.forEach(
                  (side, all) -> DoubleStream.of(scorer.ofEach(scored.apply(side))).forEach(all)));
    }
  }

  /** A chunk's file, which has its labels, is deleted after it. */
  private Label lasting(Label label) {
    return metric.wholeSet()
        ? new Label(StoredTensor.append(label.tensor().read(), labels), label.json())
        : label;
  }

  EvaluationDocument.Score score() {
    var all = new EnumMap<Side, double[]>(Side.class);
    if (metric.wholeSet()) {
      withScorer(
          scorer ->
              wholeSet.forEach(
                  (side, own) ->
                      all.put(
                          side,
                          scorer.ofWholeSet(
                              own, own.size() < 2 ? 0 : Math.min(GROUPS, own.size())))));
    } else {
      figures.forEach((side, own) -> all.put(side, own.build().toArray()));
    }
    Function<double[], Estimate> estimate =
        metric.wholeSet() ? Intervals::jackknife : Intervals::mean;
    double[] before = requireNonNull(all.get(Side.FLOAT));
    double[] after = requireNonNull(all.get(Side.DEVICE));
    double[] change =
        IntStream.range(0, before.length).mapToDouble(i -> after[i] - before[i]).toArray();
    return new EvaluationDocument.Score(
        metric.name(),
        false,
        ImmutableMap.copyOf(Maps.transformValues(all, estimate::apply)),
        Optional.of(estimate.apply(change)));
  }
}
