package dev.layerscope.compare;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Json;
import dev.layerscope.worker.TaskMetric;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/** Computes a task metric from outputs that are in files. */
public record TaskScorer(Torch torch, Network network, TaskMetric metric) {
  private static final int SAMPLES_IN_A_CALL = 256;

  /** One sample's outputs, beside those of the reference. */
  public record Scored(
      List<StoredTensor> reference, List<StoredTensor> output, Optional<Label> label) {
    public static Scored of(SampleOutputs outputs, Side side, Optional<Label> label) {
      return new Scored(outputs.reference(), outputs.of(side), label);
    }
  }

  /**
   * Fails if the metric takes labels and a sample has none. Errors call the samples {@code which}.
   */
  public static void requireLabels(TaskMetric metric, List<Sample> samples, String which) {
    if (metric.takesLabels() && samples.stream().anyMatch(sample -> sample.label().isEmpty())) {
      throw new LayerscopeException(
          "The metric %s needs labels, and not all %s have one. Let each sample be a pair of (inputs, label), or add .labels(\"labels.txt\") to the samples."
              .formatted(metric.name(), which));
    }
  }

  /** The metric's score on these samples. Higher is better. */
  public double score(List<Scored> samples) {
    double figure =
        metric.isAccuracy()
            ? accuracy(samples)
            : metric.wholeSet()
                ? ofWholeSet(samples, 0)[0]
                : DoubleStream.of(ofEach(samples)).average().orElseThrow();
    return metric.negated() ? -figure : figure;
  }

  private double accuracy(List<Scored> samples) {
    Optional<Label> first = samples.getFirst().label();
    AnswerOutputs outputs = AnswerOutputs.of(network, first);
    List<AnswerTally> tallies = AnswerTally.of(outputs, first);
    for (Scored sample : samples) {
      List<List<long[]>> sides =
          List.of(outputs.read(sample.reference()), outputs.read(sample.output()));
      tallies.forEach(tally -> tally.add(sides, sample.label()));
    }
    Optional<String> misfit = AnswerTally.misfit(tallies);
    if (misfit.isPresent()) {
      throw new LayerscopeException(misfit.get());
    }
    return AnswerTally.best(tallies).accuracy(1);
  }

  /**
   * Fails if the user's file has no such function. With {@code strict}, it also fails if a
   * parameter is named as a label and would get none.
   */
  public void requireFunction(boolean strict) {
    var _ = call(List.of(), Optional.empty(), strict);
  }

  /** The figure of each sample. */
  public double[] ofEach(List<Scored> samples) {
    return Lists.partition(samples, SAMPLES_IN_A_CALL).stream()
        .flatMapToDouble(part -> DoubleStream.of(call(part, Optional.empty(), false)))
        .toArray();
  }

  /**
   * The figure of all the samples, and then without each of some groups. The groups are drawn with
   * a fixed seed, since the order of the samples often follows their classes.
   */
  public double[] ofWholeSet(List<Scored> samples, int groups) {
    var drawn =
        new ArrayList<>(
            IntStream.range(0, samples.size()).mapToObj(i -> i % Math.max(1, groups)).toList());
    Collections.shuffle(drawn, new Random(0));
    List<List<Integer>> subsets =
        IntStream.range(-1, groups)
            .mapToObj(
                left ->
                    IntStream.range(0, samples.size())
                        .filter(i -> drawn.get(i) != left)
                        .boxed()
                        .toList())
            .toList();
    return call(samples, Optional.of(subsets), false);
  }

  private double[] call(
      List<Scored> samples, Optional<List<List<Integer>>> subsets, boolean strict) {
    boolean bare = metric.arguments().isEmpty();
    List<TaskMetric.Argument> arguments =
        bare
            ? List.of(TaskMetric.Argument.REFERENCE, TaskMetric.Argument.OUTPUT)
            : metric.arguments();
    ObjectNode request =
        Json.object(
            "arguments",
            Lists.transform(arguments, TaskMetric.Argument::word),
            "samples",
            Lists.transform(samples, TaskScorer::toJson),
            "subsets",
            subsets,
            "no_labels",
            !strict ? List.of() : bare ? List.of("reference", "output") : List.of("output"));
    return torch
        .score(metric, request)
        .valueStream()
        .mapToDouble(one -> Double.parseDouble(one.asString()))
        .toArray();
  }

  private static ObjectNode toJson(Scored sample) {
    return Json.object(
        "reference", Lists.transform(sample.reference(), StoredTensor::toJson),
        "output", Lists.transform(sample.output(), StoredTensor::toJson),
        "label", sample.label().map(Label::toJson));
  }
}
