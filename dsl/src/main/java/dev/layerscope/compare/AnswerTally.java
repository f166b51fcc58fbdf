package dev.layerscope.compare;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import dev.layerscope.graph.Label;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Counts the answers of the samples in some of a model's outputs, against the reference's and the
 * labels.
 */
public final class AnswerTally {
  // PyTorch's losses leave out negative labels, and the masks of segmentation this one.
  private static final long VOID = 255;

  /**
   * One side's answers in one sample.
   *
   * @param shown its answer at the first position at which the last side differs from the reference
   * @param labelled the answers that have a label
   * @param gained those of them that are right, and wrong in the reference
   * @param lost those of them that are wrong, and right in the reference
   */
  public record Counts(
      long shown, int answers, int agreeing, int labelled, int right, int gained, int lost) {}

  /** A sample's counts for each side, and the label of the answer that they show. */
  public record Counted(List<Counts> sides, OptionalLong label) {}

  private final List<Integer> positions;
  private final List<AnswerForm> forms;
  private final List<Counted> samples = new ArrayList<>();
  private Optional<String> misfit = Optional.empty();

  private AnswerTally(AnswerOutputs outputs, List<Integer> positions) {
    this.positions = positions;
    forms = positions.stream().map(outputs.forms()::get).toList();
  }

  /**
   * One for all the outputs that pick classes for sure; and if there are labels, one for each form
   * alone.
   */
  public static List<AnswerTally> of(AnswerOutputs outputs, Optional<Label> firstLabel) {
    long length = firstLabel.flatMap(Label::classes).map(classes -> classes.length).orElse(0);
    Stream<List<Integer>> alone =
        IntStream.range(0, outputs.forms().size())
            .filter(at -> outputs.forms().get(at).answers() == length)
            .mapToObj(List::of);
    return Stream.concat(Stream.of(IntStream.range(0, outputs.certain()).boxed().toList()), alone)
        .distinct()
        .map(positions -> new AnswerTally(outputs, positions))
        .toList();
  }

  /** The one in which the reference is right most often; or the first, if the labels fit none. */
  public static AnswerTally best(List<AnswerTally> tallies) {
    return tallies.stream()
        .filter(AnswerTally::hasAccuracy)
        .max(Comparator.comparingDouble(tally -> tally.accuracy(0)))
        .orElse(tallies.getFirst());
  }

  /** {@code sides} starts with the reference, and has each side's answers in all forms. */
  public void add(List<List<long[]>> sides, Optional<Label> given) {
    List<long[]> answers =
        sides.stream()
            .map(side -> Longs.concat(positions.stream().map(side::get).toArray(long[][]::new)))
            .toList();
    long[] reference = answers.getFirst();
    Optional<long[]> label = given.flatMap(own -> classes(own, reference.length));
    int shown = Math.max(0, Arrays.mismatch(reference, answers.getLast()));
    samples.add(
        new Counted(
            answers.stream()
                .map(side -> count(reference, side, label.orElse(new long[0]), shown))
                .toList(),
            label.stream().mapToLong(own -> own[shown]).findFirst()));
  }

  private Counts count(long[] reference, long[] found, long[] label, int shown) {
    Function<IntPredicate, Integer> count =
        test ->
            (int)
                IntStream.range(0, label.length)
                    .filter(at -> !isLeftOut(label[at]))
                    .filter(test)
                    .count();
    return new Counts(
        found.length == 0 ? -1 : found[shown],
        found.length,
        (int) IntStream.range(0, found.length).filter(at -> found[at] == reference[at]).count(),
        count.apply(_ -> true),
        count.apply(at -> found[at] == label[at]),
        count.apply(at -> found[at] == label[at] && reference[at] != label[at]),
        count.apply(at -> found[at] != label[at] && reference[at] == label[at]));
  }

  private boolean isLeftOut(long label) {
    return label < 0 || (label == VOID && classes() <= VOID && forms.getFirst().stride() > 1);
  }

  private long classes() {
    return forms.stream()
        .mapToLong(form -> form.classes() == 0 ? Long.MAX_VALUE : form.classes())
        .max()
        .orElse(0);
  }

  private Optional<long[]> classes(Label label, int answers) {
    long[] classes =
        label.classes().filter(own -> own.length == answers && answers > 0).orElse(null);
    String problem =
        classes == null
            ? "is %s, where the model has %s"
                .formatted(
                    label.json() ? "text or a structure" : label.tensor().type(),
                    Numbers.count(answers, "answer"))
            : LongStream.of(classes)
                .filter(one -> one >= classes() && !isLeftOut(one))
                .mapToObj(
                    one ->
                        "is %s, where the model's classes are 0 to %s"
                            .formatted(one, classes() - 1))
                .findFirst()
                .orElse("");
    if (!problem.isEmpty() && misfit.isEmpty()) {
      misfit = Optional.of("the label of sample %s %s".formatted(samples.size(), problem));
    }
    return Optional.ofNullable(classes);
  }

  public List<Counted> samples() {
    return samples;
  }

  /** The positions of its outputs. It has none if nothing picks classes. */
  public List<Integer> outputs() {
    return Lists.transform(forms, AnswerForm::output);
  }

  /** Whether some samples have labels, and all of those fit. */
  public boolean hasAccuracy() {
    return misfit.isEmpty()
        && samples.stream().anyMatch(sample -> sample.sides().getFirst().labelled() > 0);
  }

  /** The share of a side's answers that are right. */
  public double accuracy(int side) {
    List<Counts> counts = Lists.transform(samples, sample -> sample.sides().get(side));
    return counts.stream().mapToDouble(Counts::right).sum()
        / counts.stream().mapToDouble(Counts::labelled).sum();
  }

  /** Why the labels give no accuracy, if they fit none of the tallies. */
  public static Optional<String> misfit(List<AnswerTally> tallies) {
    return tallies.stream().anyMatch(tally -> tally.misfit.isEmpty())
        ? Optional.empty()
        : tallies
            .getLast()
            .misfit
            .map(
                reason ->
                    "Cannot compute the accuracy: %s. Give a class number for each answer, or a metric of your own, as in \"metrics.py:score(output, label)\"."
                        .formatted(reason));
  }
}
