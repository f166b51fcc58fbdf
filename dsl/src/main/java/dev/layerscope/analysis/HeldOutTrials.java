package dev.layerscope.analysis;

import com.google.common.collect.Lists;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.compare.TokenChoices;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.io.Json;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.pipeline.TrialOutputs;
import dev.layerscope.pipeline.TrialRequest;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import dev.layerscope.repair.Trials;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.TaskMetric;
import dev.layerscope.worker.Torch;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Judges recipes against the float model, on calibration samples that they were not fitted to. */
final class HeldOutTrials {
  private static final int MOST_FITTED = 128;
  private static final int MOST_HELD_OUT = 8;
  // A mean of a task metric needs more samples than a worst SQNR does.
  private static final int MOST_HELD_OUT_FOR_A_TASK = 64;

  private final BuiltProgram program;
  private final Settings settings;
  private final List<Sample> fitted;
  private final List<Sample> heldOut;
  private final List<String> taps;
  private final Path tuned;
  private final Network network;
  private final OptionalDouble floatScore;
  private final Optional<TokenMetric> metric;
  private final Optional<TokenSteps> steps;

  /**
   * {@code tuned} is an empty folder, in which the trials keep what they can share. {@code
   * floatScore} is the float model's on the report's samples, if the goal's metric takes labels.
   */
  HeldOutTrials(
      BuiltProgram program,
      Network network,
      Settings settings,
      Goal goal,
      OptionalDouble floatScore,
      Path tuned) {
    this.network = network;
    this.floatScore = floatScore;
    this.program = program;
    this.settings = settings;
    this.tuned = tuned;
    List<Sample> all = program.plan().calibration();
    heldOut = heldOut(all, settings.task().isPresent() ? MOST_HELD_OUT_FOR_A_TASK : MOST_HELD_OUT);
    List<String> digests = heldOut.stream().map(Sample::digest).toList();
    List<Sample> others = all.stream().filter(one -> !digests.contains(one.digest())).toList();
    fitted = Sample.spread(others.isEmpty() ? all : others, MOST_FITTED);
    Graph graph = network.graph();
    metric = TokenMetric.of(goal);
    steps = metric.isPresent() ? TokenSteps.of(network) : TokenSteps.ofDecoder(network);
    taps =
        new Structure(network)
            .judged().stream()
                .filter(name -> !graph.outputs().contains(name))
                .map(name -> graph.producer(name).origin().atenNode())
                .distinct()
                .toList();
  }

  /** A quarter of the samples, evenly spaced; but three of as few as eight. */
  static List<Sample> heldOut(List<Sample> all, int most) {
    int count = Math.min(most, Math.max(all.size() / 4, Math.min(3, Math.ceilDiv(all.size(), 3))));
    return IntStream.rangeClosed(1, count)
        .mapToObj(i -> all.get(i * all.size() / count - 1))
        .toList();
  }

  OptionalDouble floatScore() {
    return floatScore;
  }

  List<Sample> heldOut() {
    return heldOut;
  }

  /** False if calibration has only one sample, however often. */
  boolean holdsOut() {
    return !fitted.getFirst().digest().equals(heldOut.getFirst().digest());
  }

  Trials.Trial trial(Recipe recipe, Ranking ranking) {
    TrialOutputs expected = outputs(Recipe.FP16, Ranking.NONE);
    TrialOutputs found = recipe.isQuantized() ? outputs(recipe, ranking) : expected;
    var sqnrs = new ArrayList<Double>();
    for (int i = 0; i < heldOut.size(); i++) {
      boolean pairs = expected.judged().get(i).size() == found.judged().get(i).size();
      sqnrs.add(
          pairs && steps.isEmpty()
              ? worstSqnr(expected.judged().get(i), found.judged().get(i))
              : worstSqnr(judged(expected, i), judged(found, i)));
    }
    Optional<Tokens> tokens = steps.map(_ -> tokens(expected, found));
    OptionalDouble kl =
        tokens.stream().mapToDouble(own -> own.kl(Tokens.Position::quantized)).findFirst();
    OptionalDouble task =
        DoubleStream.concat(
                settings.task().stream().mapToDouble(own -> score(own, expected, found)),
                metric.stream().mapToDouble(own -> own.score(tokens.orElseThrow()).quantized()))
            .findFirst();
    List<Trials.NoiseSource> sources =
        Json.list(found.sources(), one -> Json.MAPPER.treeToValue(one, Trials.NoiseSource.class));
    return new Trials.Trial(sqnrs, task, kl, sources);
  }

  /** A sample's outputs; of a language model, the logits alone. */
  private List<StoredTensor> judged(TrialOutputs trial, int sample) {
    List<StoredTensor> all = trial.outputs().get(sample);
    return steps.map(own -> Lists.transform(own.all(), step -> all.get(step.output()))).orElse(all);
  }

  private Tokens tokens(TrialOutputs expected, TrialOutputs found) {
    var positions = new ArrayList<Tokens.Position>();
    for (int i = 0; i < heldOut.size(); i++) {
      List<Tensor> reference = judged(expected, i).stream().map(StoredTensor::read).toList();
      List<Tensor> quantized = judged(found, i).stream().map(StoredTensor::read).toList();
      positions.addAll(
          TokenChoices.of(
              network.graph(),
              steps.orElseThrow(),
              i,
              heldOut.get(i),
              reference,
              quantized,
              List.of()));
    }
    return new Tokens(positions);
  }

  private TrialOutputs outputs(Recipe recipe, Ranking ranking) {
    Plan whole = program.plan();
    var plan = new Plan(whole.model(), recipe, fitted, whole.target());
    var request = new TrialRequest(heldOut, taps, settings.foldsRelu(), ranking);
    return program.session().toolchain().trial(plan, request, tuned);
  }

  /** That of the worst float tensor. NaN counts as minus infinity. */
  private static double worstSqnr(List<StoredTensor> expected, List<StoredTensor> found) {
    double worst = Double.POSITIVE_INFINITY;
    try (Arena arena = Arena.ofConfined()) {
      for (int i = 0; i < expected.size(); i++) {
        if (expected.get(i).type().dtype().isFloat()) {
          double sqnr = Moments.of(expected.get(i).map(arena), found.get(i).map(arena)).sqnr();
          worst = Math.min(worst, Double.isNaN(sqnr) ? Double.NEGATIVE_INFINITY : sqnr);
        }
      }
    }
    return worst;
  }

  /**
   * A score against labels says how hard the samples are, as much as how good the recipe is. So
   * what the recipe loses on the held-out samples is taken from the float model's score in the
   * report.
   */
  private double score(TaskMetric task, TrialOutputs expected, TrialOutputs found) {
    try (Torch torch = program.session().torch(Optional.of(task))) {
      var scorer = new TaskScorer(torch, network, task);
      ToDoubleFunction<TrialOutputs> score =
          trial ->
              scorer.score(
                  IntStream.range(0, heldOut.size())
                      .mapToObj(
                          i ->
                              new TaskScorer.Scored(
                                  expected.outputs().get(i),
                                  trial.outputs().get(i),
                                  heldOut.get(i).label()))
                      .toList());
      return floatScore.isEmpty()
          ? score.applyAsDouble(found)
          : floatScore.getAsDouble() + (score.applyAsDouble(found) - score.applyAsDouble(expected));
    }
  }
}
