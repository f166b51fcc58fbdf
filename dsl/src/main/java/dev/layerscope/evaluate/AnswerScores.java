package dev.layerscope.evaluate;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.AnswerOutputs;
import dev.layerscope.compare.AnswerTally;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Network;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.TaskMetric;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;

/** The accuracy and the agreement of an evaluation, from its answers. */
final class AnswerScores {
  private final AnswerOutputs outputs;
  private final List<AnswerTally> tallies;
  private final Supplier<AnswerTally> best;
  private final Supplier<Boolean> hasAccuracy;
  private final boolean needsAccuracy;
  private int unlabelled;

  /** With {@code needsAccuracy}, labels that give none are an error, and not only a note. */
  AnswerScores(Network network, Optional<Label> firstLabel, boolean needsAccuracy) {
    this.needsAccuracy = needsAccuracy;
    outputs = AnswerOutputs.of(network, firstLabel);
    tallies = AnswerTally.of(outputs, firstLabel);
    best = Suppliers.memoize(() -> AnswerTally.best(tallies));
    hasAccuracy = Suppliers.memoize(() -> best.get().hasAccuracy());
  }

  AnswerOutputs outputs() {
    return outputs;
  }

  /** {@code sides} has the answers of F, Q and D. */
  void add(List<List<long[]>> sides, Optional<Label> label) {
    unlabelled += label.isEmpty() ? 1 : 0;
    tallies.forEach(tally -> tally.add(sides, label));
    Optional<String> misfit = AnswerTally.misfit(tallies);
    if (needsAccuracy && misfit.isPresent()) {
      throw new LayerscopeException(misfit.get());
    }
  }

  /** A sample's answer, once all have been added. */
  Optional<EvaluationDocument.Answer> answer(int sample) {
    AnswerTally.Counted counted = best.get().samples().get(sample);
    List<AnswerTally.Counts> sides = counted.sides();
    AnswerTally.Counts device = sides.getLast();
    boolean labelled = hasAccuracy.get();
    return Optional.of(
            new EvaluationDocument.Answer(
                labelled ? counted.label() : OptionalLong.empty(),
                sides.get(0).shown(),
                sides.get(1).shown(),
                device.shown(),
                device.answers() - device.agreeing(),
                labelled ? device.gained() - device.lost() : 0))
        .filter(_ -> device.answers() > 0);
  }

  List<EvaluationDocument.Score> scores() {
    var scores = new ArrayList<EvaluationDocument.Score>();
    if (hasAccuracy.get()) {
      BiFunction<Side, ToIntFunction<AnswerTally.Counts>, Estimate> share =
          (side, hits) -> share(side, hits, AnswerTally.Counts::labelled);
      scores.add(
          new EvaluationDocument.Score(
              TaskMetric.ACCURACY,
              true,
              Maps.toMap(
                  EvaluationDocument.SIDES, side -> share.apply(side, AnswerTally.Counts::right)),
              Optional.of(
                  Intervals.change(
                      share.apply(Side.DEVICE, AnswerTally.Counts::gained),
                      share.apply(Side.DEVICE, AnswerTally.Counts::lost)))));
    }
    if (!best.get().outputs().isEmpty()) {
      scores.add(
          new EvaluationDocument.Score(
              EvaluationDocument.AGREEMENT,
              true,
              Maps.toMap(
                  List.of(Side.QUANTIZED, Side.DEVICE),
                  side -> share(side, AnswerTally.Counts::agreeing, AnswerTally.Counts::answers)),
              Optional.empty()));
    }
    return scores;
  }

  private Estimate share(
      Side side, ToIntFunction<AnswerTally.Counts> hits, ToIntFunction<AnswerTally.Counts> trials) {
    List<AnswerTally.Counts> counts =
        Lists.transform(
            best.get().samples(),
            sample -> sample.sides().get(EvaluationDocument.SIDES.indexOf(side)));
    return Intervals.share(
        counts.stream().mapToInt(hits).toArray(),
        counts.stream().mapToInt(trials).toArray(),
        outputs.batch());
  }

  /** {@code hasMetrics} is whether the user's own metrics make use of the labels. */
  List<String> notes(int modelsOutputs, boolean hasMetrics) {
    var notes = new ArrayList<String>();
    AnswerTally chosen = best.get();
    if (!hasMetrics && !outputs.forms().isEmpty()) {
      AnswerTally.misfit(tallies).ifPresent(notes::add);
    }
    if (unlabelled > 0 && hasAccuracy.get()) {
      notes.add(
          "The accuracy leaves out the %s without a label."
              .formatted(Numbers.count(unlabelled, "sample")));
    }
    if (modelsOutputs > chosen.outputs().size() && !chosen.outputs().isEmpty()) {
      notes.add(
          "The answers are those of output %s%s."
              .formatted(
                  Numbers.some(Lists.transform(chosen.outputs(), String::valueOf)),
                  hasAccuracy.get() ? ", which fits the labels best" : ""));
    }
    int answers = chosen.samples().getFirst().sides().getFirst().answers();
    if (answers > 1) {
      notes.add(
          "A sample has %s answers. The scores count them all, and the frames show the first that changed."
              .formatted(answers));
    }
    return notes;
  }
}
