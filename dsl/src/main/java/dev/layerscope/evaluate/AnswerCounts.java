package dev.layerscope.evaluate;

import com.google.common.primitives.Longs;
import dev.layerscope.compare.AnswerOutputs;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/**
 * Of one sample, how many answers of a side agree with the reference's and with the label.
 *
 * @param labelled the answers that have a label
 * @param gained those of them that are right, and wrong in the reference
 * @param lost those of them that are wrong, and right in the reference
 */
record AnswerCounts(int answers, int agreeing, int labelled, int right, int gained, int lost) {
  /** {@code label} has as many numbers as some of the answers, or none. */
  static AnswerCounts of(
      AnswerOutputs picking, List<long[]> reference, List<long[]> actual, long[] label) {
    long[] before = Longs.concat(reference.toArray(long[][]::new));
    long[] after = Longs.concat(actual.toArray(long[][]::new));
    long[] expected = picking.labelled(reference, label.length).orElse(label);
    long[] found = picking.labelled(actual, label.length).orElse(label);
    ToIntFunction<IntPredicate> count =
        test ->
            (int)
                IntStream.range(0, label.length)
                    .filter(row -> AnswerOutputs.counts(label[row]))
                    .filter(test)
                    .count();
    return new AnswerCounts(
        before.length,
        (int) IntStream.range(0, before.length).filter(row -> before[row] == after[row]).count(),
        count.applyAsInt(_ -> true),
        count.applyAsInt(row -> found[row] == label[row]),
        count.applyAsInt(row -> found[row] == label[row] && expected[row] != label[row]),
        count.applyAsInt(row -> found[row] != label[row] && expected[row] == label[row]));
  }
}
