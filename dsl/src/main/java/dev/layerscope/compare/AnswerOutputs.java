package dev.layerscope.compare;

import com.google.common.primitives.Doubles;
import com.google.common.primitives.Longs;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The outputs of a model that pick classes.
 *
 * @param positions their positions among the outputs
 * @param certain whether they do so for sure; if not, only labels can show it
 * @param ofSteps whether they come from several steps, so that a single label is about the last
 */
public record AnswerOutputs(List<Integer> positions, boolean certain, boolean ofSteps) {
  /**
   * Those that look like logits or, failing that, hold integers; or else the first row of floats.
   */
  public static AnswerOutputs of(Network network) {
    Graph graph = network.graph();
    var structure = new Structure(network);
    Function<Predicate<Value>, List<Integer>> where =
        test ->
            IntStream.range(0, graph.outputs().size())
                .filter(
                    i ->
                        graph.computes(graph.outputs().get(i))
                            && test.test(graph.value(graph.outputs().get(i))))
                .boxed()
                .toList();
    boolean ofSteps = graph.steps().count() > 1;
    List<Integer> logits = where.apply(structure::looksLikeLogits);
    List<Integer> certain =
        logits.isEmpty()
            ? where.apply(value -> !value.isFloat() && value.type().size() > 0)
            : logits;
    if (!certain.isEmpty()) {
      return new AnswerOutputs(certain, true, ofSteps);
    }
    List<Integer> rows =
        where.apply(
            value ->
                Set.of(1, 2).contains(value.type().rank())
                    && value.type().size() > 0
                    && value.type().shape().getLast() > 1);
    return new AnswerOutputs(rows.stream().limit(1).toList(), false, ofSteps);
  }

  /** For each of these outputs, the class of each row. A row that holds NaN has the class -1. */
  public List<long[]> answers(List<StoredTensor> outputs) {
    return positions.stream().map(position -> classes(outputs.get(position).read())).toList();
  }

  private static long[] classes(Tensor output) {
    if (!output.dtype().isFloat()) {
      return DoubleStream.of(output.toArray()).mapToLong(Math::round).toArray();
    }
    var row = new double[Math.toIntExact(output.shape().getLast())];
    var classes = new long[Math.toIntExact(output.size() / row.length)];
    for (int i = 0; i < classes.length; i++) {
      output.read((long) i * row.length, row, row.length);
      classes[i] = Doubles.indexOf(row, Doubles.max(row));
    }
    return classes;
  }

  /**
   * The answers that a label of {@code length} numbers is about: all of them, or those of the main
   * output. Empty if neither are as many.
   */
  public Optional<long[]> labelled(List<long[]> answers, int length) {
    return answers.isEmpty()
        ? Optional.empty()
        : Stream.of(
                Longs.concat(answers.toArray(long[][]::new)),
                ofSteps ? answers.getLast() : answers.getFirst())
            .filter(some -> some.length == length)
            .findFirst();
  }

  /**
   * Whether a label counts. A negative one marks a row to leave out, as PyTorch's losses have it.
   */
  public static boolean counts(long label) {
    return label >= 0;
  }

  /** The error for a label that accuracy cannot use. */
  public static LayerscopeException noAccuracy(List<long[]> answers, Label label) {
    String output =
        answers.isEmpty()
            ? "no output picks classes"
            : "the model gives "
                + Numbers.count(answers.getFirst().length, "answer")
                + " for a sample";
    return new LayerscopeException(
        "Cannot compute the accuracy: it takes a class number for each answer, but %s, and a label is %s. Give such labels, or a metric of your own, as in \"metrics.py:score(output, label)\"."
            .formatted(output, label.json() ? "text or a structure" : label.tensor().type()));
  }
}
