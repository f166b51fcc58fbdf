package dev.layerscope.compare.stats;

import com.google.common.primitives.Doubles;
import dev.layerscope.tensor.Tensor;

/**
 * The answers of an output that looks like logits. An answer is the class that is largest in a row.
 *
 * @param output the output's position
 * @param count the rows of all samples
 * @param changed those in which D, or else Q, has another answer than the reference
 */
public record Answers(int output, long count, long changed) {
  public static Answers of(int output, Tensor reference, Tensor actual) {
    int classes = Math.toIntExact(reference.shape().getLast());
    var expected = new double[classes];
    var found = new double[classes];
    long changed = 0;
    for (long start = 0; start < reference.size(); start += classes) {
      reference.read(start, expected, classes);
      actual.read(start, found, classes);
      // Classes may tie, in the reference too, and a program then takes the first.
      changed += expected[largest(found)] == expected[largest(expected)] ? 0 : 1;
    }
    return new Answers(output, reference.size() / classes, changed);
  }

  private static int largest(double[] row) {
    return Math.max(0, Doubles.indexOf(row, Doubles.max(row)));
  }

  public Answers plus(Answers other) {
    return new Answers(output, count + other.count, changed + other.changed);
  }
}
