package dev.layerscope.evaluate;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.primitives.Longs;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.AnswerOutputs;
import dev.layerscope.graph.Label;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.TaskMetric;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** Counts the answers of the samples, for their agreement and their accuracy. */
final class AnswerTally {
  private final AnswerOutputs picking;
  private final boolean needsAccuracy;
  private final Map<Side, List<AnswerCounts>> counts =
      Maps.toMap(EvaluationDocument.SIDES, _ -> new ArrayList<>());
  private final Set<String> notes = new LinkedHashSet<>();
  private int unlabelled;

  /** With {@code needsAccuracy}, a label that gives none is an error, and not only a note. */
  AnswerTally(AnswerOutputs picking, boolean needsAccuracy) {
    this.picking = picking;
    this.needsAccuracy = needsAccuracy;
  }

  /**
   * Counts a sample, and returns the first of its answers that D has changed, or else its first.
   */
  Optional<EvaluationDocument.Answer> add(Map<Side, List<long[]>> answers, Optional<Label> given) {
    Function<Side, List<long[]>> of = side -> requireNonNull(answers.get(side));
    List<long[]> reference = of.apply(Side.FLOAT);
    long[] label = given.flatMap(own -> classes(own, reference)).orElse(new long[0]);
    unlabelled += given.isEmpty() ? 1 : 0;
    counts.forEach(
        (side, own) -> own.add(AnswerCounts.of(picking, reference, of.apply(side), label)));
    if (!picking.certain() && label.length == 0) {
      return Optional.empty();
    }
    Function<Side, long[]> shown =
        side ->
            picking
                .labelled(of.apply(side), label.length)
                .orElseGet(() -> Longs.concat(of.apply(side).toArray(long[][]::new)));
    long[] before = shown.apply(Side.FLOAT);
    long[] after = shown.apply(Side.DEVICE);
    int row =
        IntStream.range(0, before.length)
            .filter(at -> before[at] != after[at])
            .findFirst()
            .orElse(0);
    AnswerCounts device = counts(Side.DEVICE).getLast();
    return Optional.of(
        new EvaluationDocument.Answer(
            label.length == 0 ? OptionalLong.empty() : OptionalLong.of(label[row]),
            before[row],
            shown.apply(Side.QUANTIZED)[row],
            after[row],
            device.answers() - device.agreeing(),
            device.gained() - device.lost()));
  }

  private Optional<long[]> classes(Label label, List<long[]> answers) {
    Optional<long[]> classes =
        label.classes().filter(own -> picking.labelled(answers, own.length).isPresent());
    if (classes.isEmpty()) {
      LayerscopeException failure = AnswerOutputs.noAccuracy(answers, label);
      if (needsAccuracy) {
        throw failure;
      }
      notes.add(String.valueOf(failure.getMessage()));
    }
    return classes;
  }

  private List<AnswerCounts> counts(Side side) {
    return requireNonNull(counts.get(side));
  }

  private boolean hasLabels() {
    return counts(Side.FLOAT).stream().anyMatch(one -> one.labelled() > 0);
  }

  /**
   * The accuracy and the agreement, as far as the model has answers and the samples have labels.
   */
  List<EvaluationDocument.Score> scores() {
    var scores = new ArrayList<EvaluationDocument.Score>();
    if (hasLabels()) {
      BiFunction<Side, ToIntFunction<AnswerCounts>, Estimate> share =
          (side, hits) -> share(side, hits, AnswerCounts::labelled);
      scores.add(
          new EvaluationDocument.Score(
              TaskMetric.ACCURACY,
              true,
              Maps.toMap(EvaluationDocument.SIDES, side -> share.apply(side, AnswerCounts::right)),
              Optional.of(
                  Intervals.change(
                      share.apply(Side.DEVICE, AnswerCounts::gained),
                      share.apply(Side.DEVICE, AnswerCounts::lost)))));
    }
    if (hasLabels() || picking.certain()) {
      scores.add(
          new EvaluationDocument.Score(
              EvaluationDocument.AGREEMENT,
              true,
              Maps.toMap(
                  List.of(Side.QUANTIZED, Side.DEVICE),
                  side -> share(side, AnswerCounts::agreeing, AnswerCounts::answers)),
              Optional.empty()));
    }
    return scores;
  }

  private Estimate share(
      Side side, ToIntFunction<AnswerCounts> hits, ToIntFunction<AnswerCounts> trials) {
    return Intervals.share(
        counts(side).stream().mapToInt(hits).toArray(),
        counts(side).stream().mapToInt(trials).toArray());
  }

  /**
   * {@code hasMetrics} is whether the user's own metrics make use of labels that accuracy cannot.
   */
  List<String> notes(boolean hasMetrics) {
    var all = new ArrayList<>(notes.stream().limit(hasMetrics && !hasLabels() ? 0 : 1).toList());
    if (unlabelled == counts(Side.FLOAT).size()) {
      all.add("The samples have no labels, so there is no accuracy.");
    } else if (unlabelled > 0) {
      all.add(
          "The accuracy leaves out the %s without a label."
              .formatted(Numbers.count(unlabelled, "sample")));
    }
    return all;
  }
}
