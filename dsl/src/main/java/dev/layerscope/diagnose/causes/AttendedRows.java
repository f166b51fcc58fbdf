package dev.layerscope.diagnose.causes;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import com.google.common.graph.SuccessorsFunction;
import com.google.common.graph.Traverser;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.whatif.GraphEdits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What one step's last attention has before it in F: a key and a value in each slot, whether those
 * come from a cache or from the step itself.
 *
 * @param softmax the attention's weights
 * @param visible the slots to which any attention of the step gives weight
 */
record AttendedRows(
    int step, String softmax, List<double[]> keys, List<double[]> values, BitSet visible) {
  // Qualcomm's own models hide a slot with a score 20 under the lowest, which leaves 2e-9.
  private static final double LEAST_WEIGHT = 1e-7;

  private record Attention(String softmax, String keys, String values) {}

  /** One for each step that has an attention, in order. */
  static List<AttendedRows> of(DiagnosisContext context, Sample sample) {
    Graph graph = context.graph();
    var found = new TreeMap<Integer, List<Attention>>();
    for (Node node : graph.nodes()) {
      attention(graph, node)
          .ifPresent(
              one ->
                  found
                      .computeIfAbsent(graph.stepOf(node.name()), _ -> new ArrayList<>())
                      .add(one));
    }
    var names = new LinkedHashSet<String>();
    for (List<Attention> own : found.values()) {
      own.forEach(one -> names.add(one.softmax()));
      names.addAll(List.of(own.getLast().keys(), own.getLast().values()));
    }
    Iterator<Tensor> read =
        context.whatIfs().values(GraphEdits.FLOAT, sample, List.copyOf(names)).iterator();
    Map<String, Tensor> tensors = Maps.toMap(names, _ -> read.next());
    return found.entrySet().stream()
        .map(step -> of(step.getKey(), step.getValue(), name -> requireNonNull(tensors.get(name))))
        .toList();
  }

  private static AttendedRows of(int step, List<Attention> all, Function<String, Tensor> tensors) {
    Attention last = all.getLast();
    long slots = tensors.apply(last.softmax()).shape().getLast();
    var visible = new BitSet();
    for (Attention one : all) {
      Tensor weights = tensors.apply(one.softmax());
      for (long at = 0; weights.shape().getLast() == slots && at < weights.size(); at++) {
        if (weights.get(at) > LEAST_WEIGHT) {
          visible.set((int) (at % slots));
        }
      }
    }
    Tensor values = tensors.apply(last.values());
    return new AttendedRows(
        step,
        last.softmax(),
        rows(tensors.apply(last.keys()), slots, 1),
        rows(values, slots, values.shape().getLast()),
        visible);
  }

  /** Each slot's elements, of which {@code width} at a time lie side by side. */
  private static List<double[]> rows(Tensor tensor, long slots, long width) {
    List<double[]> rows =
        Stream.generate(() -> new double[Math.toIntExact(tensor.size() / slots)])
            .limit(slots)
            .toList();
    for (long at = 0; at < tensor.size(); at++) {
      rows.get((int) (at / width % slots))[(int) (at / width / slots * width + at % width)] =
          tensor.get(at);
    }
    return rows;
  }

  /** The attention whose weights {@code product} multiplies with the values. */
  private static Optional<Attention> attention(Graph graph, Node product) {
    if (!isOfTwoValues(graph, product)) {
      return Optional.empty();
    }
    String weights = product.inputs().getFirst();
    return nearest(graph, weights, node -> node.is(OpKind.SOFTMAX))
        .flatMap(
            softmax ->
                nearest(graph, softmax.result(), node -> isOfTwoValues(graph, node))
                    .map(
                        scores ->
                            new Attention(
                                softmax.result(), scores.inputs().get(1), product.inputs().get(1))))
        .filter(one -> size(graph, one.keys(), 1) == size(graph, one.values(), 2))
        .filter(one -> size(graph, one.keys(), 1) == size(graph, one.softmax(), 1));
  }

  private static long size(Graph graph, String value, int axisFromEnd) {
    List<Long> shape = graph.value(value).type().shape().reversed();
    return shape.size() < axisFromEnd ? -axisFromEnd : shape.get(axisFromEnd - 1);
  }

  static boolean isOfTwoValues(Graph graph, Node node) {
    return node.is(OpKind.MATRIX_PRODUCT)
        && node.inputs().size() == 2
        && node.inputs().stream().allMatch(graph::computes);
  }

  /** The nearest such node before a value, with no product and no linear between them. */
  private static Optional<Node> nearest(Graph graph, String value, Predicate<Node> wanted) {
    SuccessorsFunction<Node> sources =
        node ->
            node.isGiven() || node.isLinear() || node.is(OpKind.MATRIX_PRODUCT)
                ? List.of()
                : node.inputs().stream().filter(graph::computes).map(graph::producer).toList();
    return Streams.stream(Traverser.forGraph(sources).breadthFirst(graph.producer(value)))
        .filter(wanted)
        .findFirst();
  }

  boolean isEmpty(int slot) {
    return Arrays.stream(values.get(slot)).allMatch(value -> value == 0);
  }

  IntStream slots() {
    return IntStream.range(0, values.size());
  }
}
